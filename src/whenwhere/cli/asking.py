"""The commands that answer sentences."""

from pathlib import Path
from typing import Annotated

import whenwhere
from whenwhere.cli import options
from whenwhere.cli.options import without_json
from whenwhere.cli.printing import show_answer, show_scan
from whenwhere.core.results import FOUND


def find(
    video: str,
    sentence: str,
    /,
    *,
    said: options.Said = False,
    top: options.Top = None,
    every: options.Every = False,
    boxes: options.Boxes = False,
    threshold: options.Threshold = FOUND,
    thorough: options.Thorough = False,
    fast: options.Fast = False,
    region: options.Region = None,
    start: options.Start = None,
    save: options.Save = None,
    pad: options.Pad = 0,
    follow: options.Follow = False,
    model: options.Model = None,
    encoder: options.Encoder = None,
    detector: options.Detector = None,
    speech_model: options.SpeechModel = None,
    language: options.Language = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Find the moments of one video that a sentence describes.

    Parameters
    ----------
    video
        A video, a folder of numbered pictures or a feature file.
    sentence
        What to look for, such as "a dog jumps". Words in quotation marks within it are looked for in the speech.
    """
    show_answer(whenwhere.find(**without_json(locals())), json)


def search(
    sentence: str = "",
    /,
    *,
    library: options.Library,
    said: options.Said = False,
    top: options.Top = None,
    every: options.Every = False,
    boxes: options.Boxes = False,
    threshold: options.Threshold = FOUND,
    fast: options.Fast = False,
    folder: options.Folder = None,
    after: options.After = None,
    before: options.Before = None,
    image: Path | None = None,
    exclude: str | None = None,
    region: options.Region = None,
    save: options.Save = None,
    pad: options.Pad = 0,
    follow: options.Follow = False,
    model: options.Model = None,
    encoder: options.Encoder = None,
    detector: options.Detector = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Rank moments across a library.

    Parameters
    ----------
    sentence
        What to look for. With --image it may be left out.
    image
        An example picture to look for.
    exclude
        A phrase that moments must not show.
    """
    show_answer(whenwhere.search(**without_json(locals())), json)


def scan(
    footage: Path,
    /,
    *,
    sentences: Path,
    out: Path,
    none: tuple[str, ...] = (),
    boxes: bool = False,
    threshold: options.Threshold = FOUND,
    thorough: options.Thorough = False,
    fast: options.Fast = False,
    folder: options.Folder = None,
    after: options.After = None,
    before: options.Before = None,
    start: options.Start = None,
    region: options.Region = None,
    model: options.Model = None,
    encoder: options.Encoder = None,
    detector: options.Detector = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Count every bout of each of several sentences.

    Parameters
    ----------
    footage
        A library, a folder of videos or one video.
    sentences
        A file with one sentence on each line.
    out
        The folder for the tables and the timeline.
    none
        What the footage shows when nothing happens, such as "an empty cage". It may be repeated.
    boxes
        Also count the instances of each sentence's subject, such as two cars in one bout, and save their tubes.
    """
    show_scan(whenwhere.scan(**locals()))
    print(f"\nThe tables and the timeline are in {out}.")


def export(
    answers: Path,
    /,
    *,
    out: Annotated[Path, options.SAVE],
    pad: options.Pad = 0,
    follow: options.Follow = False,
    media: Path | None = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn saved answers into clips, a contact sheet, a table or a timeline.

    Parameters
    ----------
    answers
        What `predict` wrote, or what `find --json` or `search --json` printed, one a line. Or a CSV of moments.
    media
        The folder in which to look for videos that have relative paths.
    """
    print(*whenwhere.export(**locals()), sep="\n")


def predict(
    rows: Path,
    /,
    *,
    out: Path,
    top: options.Top = None,
    boxes: options.Boxes = False,
    threshold: options.Threshold = FOUND,
    thorough: options.Thorough = False,
    fast: options.Fast = False,
    model: options.Model = None,
    encoder: options.Encoder = None,
    detector: options.Detector = None,
    media: options.Media = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Answer every row of a file.

    Parameters
    ----------
    rows
        CSV or JSON Lines with `video` and `query`, or an official annotation file.
    out
        The JSON Lines file to write: one answer for each row, in order.
    """
    answers = whenwhere.predict(**locals())
    print(f"Wrote {len(answers)} answers to {out}.")
