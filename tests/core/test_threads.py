import logging
from itertools import count
from threading import Event

import pytest

from whenwhere.core.errors import Cancelled
from whenwhere.core.progress import progress
from whenwhere.core.threads import WORKERS, ahead, side_by_side
from whenwhere.web.jobs import Job


def test_only_so_many_items_are_made_ahead():
    numbers = count(1)
    with ahead(numbers, 3) as ready:
        assert [next(ready), next(ready)] == [1, 2]
    assert 3 <= next(numbers) <= 6


def test_an_error_comes_in_its_turn():
    with ahead((1 / number for number in (1, 0)), 4) as ready:
        assert next(ready) == 1
        with pytest.raises(ZeroDivisionError):
            next(ready)


def test_cancelling_drops_the_work_that_has_not_begun():
    begun, cancel = [], Event()
    cancel.set()
    with progress(cancel=cancel), pytest.raises(Cancelled):
        side_by_side(lambda number: begun.append(number) or Event().wait(0.1), range(100 * WORKERS), "Waiting")
    assert len(begun) < 50 * WORKERS


def test_a_job_keeps_its_own_threads_warnings_and_no_others():
    warn, release = logging.getLogger("whenwhere").warning, Event()

    def work(_):
        side_by_side(warn, ["first", "second"])
        with ahead(map(warn, ["third"]), 1) as ready:
            list(ready)
        release.wait()

    job = Job("search", work)
    warn("another job's")
    release.set()
    job.result()
    assert sorted(job.state().warnings) == ["first", "second", "third"]
