"""Making data sets: the tube paper's two transfers, and moving shapes."""

import logging
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, Literal

from whenwhere.api.arguments import new_file, optional_path, path
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath
from whenwhere.core.progress import track
from whenwhere.datasets.shapes import write_shapes
from whenwhere.datasets.splits import Scene, located_rows, scene_by_objects, write_split
from whenwhere.encoders.dual import load_encoder
from whenwhere.encoders.names import choose_encoder
from whenwhere.pipeline.scenes import scene_by_pictures

log = logging.getLogger(__name__)

_HCSTVG: dict[str, tuple[str, ...]] = {"train": ("train.json", "trainv2.json"), "test": ("test.json", "valv2.json")}


def split_indoor_outdoor(
    vidstg: StrPath,
    out: StrPath,
    *,
    media: StrPath | None = None,
    by: Literal["pictures", "objects"] = "pictures",
    encoder: str | None = None,
    overwrite: bool = False,
) -> dict[Path, int]:
    """Split each of VidSTG's official files by scene. Returns the files written, with their numbers of rows."""
    look = cache(lambda video: scene_by_pictures(video, load_encoder(choose_encoder({"--encoder": encoder}))))
    parts: dict[str, list[tuple[str, Scene]]] = {
        "train": [("source-train", "indoor"), ("target-train", "outdoor")],
        "val": [("source-val", "indoor")],
        "test": [("source-test", "indoor"), ("target-test", "outdoor")],
    }
    files = {name: new_file(path(out) / f"{name}.jsonl", overwrite) for both in parts.values() for name, _ in both}
    written = {}
    for part, file in _official(path(vidstg), {part: (f"{part}_annotations.json",) for part in parts}):
        rows = list(located_rows(file, optional_path(media)))
        if by == "pictures" and (absent := [row for row in rows if not row["path"].exists()]):
            raise InputError(f"The video {absent[0]['video']} is not under --media. Add it, or use --by objects.")
        listed = track(rows, f"Sorting {file.name}", len(rows))
        scenes = [look(row["path"]) if by == "pictures" else scene_by_objects(row["objects"]) for row in listed]
        for name, wanted in parts[part]:
            chosen = (row for row, scene in zip(rows, scenes, strict=True) if scene == wanted)
            written[files[name]] = write_split(files[name], chosen, labelled=name != "target-train")
    return written


def split_real_movie(
    vidstg: StrPath,
    hcstvg: StrPath,
    out: StrPath,
    *,
    source_media: StrPath | None = None,
    target_media: StrPath | None = None,
    overwrite: bool = False,
) -> dict[Path, int]:
    """VidSTG's declarative sentences about people as the source, and HC-STVG as the target."""

    def about_people(row: dict[str, Any]) -> bool:
        return (row["kind"], row["subject"]) == ("declarative", "person")

    sources = _official(path(vidstg), {part: (f"{part}_annotations.json",) for part in ("train", "val")})
    parts = {
        f"source-{part}": filter(about_people, located_rows(f, optional_path(source_media))) for part, f in sources
    }
    targets = {
        f"target-{part}": located_rows(f, optional_path(target_media)) for part, f in _official(path(hcstvg), _HCSTVG)
    }
    files = {new_file(path(out) / f"{name}.jsonl", overwrite): rows for name, rows in (parts | targets).items()}
    return {file: write_split(file, rows, labelled=file.stem != "target-train") for file, rows in files.items()}


def shapes(out: StrPath, *, clips: int = 24, seed: int = 0) -> dict[Path, int]:
    """Write source-train, source-test, target-train and target-test, each a folder of moving shapes."""
    if clips < 1 or seed < 0:
        raise InputError("Give at least 1 for --clips, and at least 0 for --seed.")
    names = [f"{domain}-{part}" for domain in ("source", "target") for part in ("train", "test")]
    folders = [new_file(path(out) / name / "rows.jsonl", overwrite=False).parent for name in names]
    return {write_shapes(folder, clips, 4 * seed + n, shifted=n >= 2): clips for n, folder in enumerate(folders)}


def _official(folder: Path, names: dict[str, tuple[str, ...]]) -> Iterator[tuple[str, Path]]:
    """The file of each part that the folder has."""
    found = {part: [folder / name for name in choices if (folder / name).exists()] for part, choices in names.items()}
    if not any(found.values()):
        raise InputError(f"{folder} has none of {', '.join(sum(names.values(), ()))}. Name the annotations' folder.")
    for part, files in found.items():
        if files:
            yield part, files[0]
        else:
            log.warning("%s has no %s, so that part is not written.", folder, " or ".join(names[part]))
