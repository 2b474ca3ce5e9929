import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from clips import encode
from distributed import LocalCluster

import whenwhere
from whenwhere.store.library import Library, is_library


@pytest.mark.slow
def test_a_worker_killed_midway_loses_nothing(tmp_path, own_cache):
    (videos := tmp_path / "videos").mkdir()
    for number in range(16):
        encode(videos / f"{number}.mp4", np.arange(9 + number), rate=1, offset=200 + number)
    (videos / "broken.mp4").write_text("no video")
    library = tmp_path / "library"
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        ThreadPoolExecutor(1) as writer,
    ):
        indexing = writer.submit(whenwhere.index, videos, library, cluster=cluster.scheduler_address)
        while not indexing.done() and not (is_library(library) and (done := len(Library(library).entries()))):
            time.sleep(0.01)
        psutil.Process(cluster.workers[0].pid).kill()
        report = indexing.result()
    assert 0 < done < report.added == 16
    assert list(report.unreadable) == [str(videos / "broken.mp4")]
    whenwhere.clear_cache()
    whenwhere.index(videos, tmp_path / "alone")
    for ours, theirs in zip(*(Library(folder).entries() for folder in (library, tmp_path / "alone")), strict=True):
        assert np.allclose(
            Library(library).features(ours).vectors, Library(tmp_path / "alone").features(theirs).vectors, atol=5e-3
        )
