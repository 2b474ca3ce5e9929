"""The commands that answer sentences."""

from pathlib import Path

import whenwhere
from whenwhere.cli import options
from whenwhere.cli.options import without_json
from whenwhere.cli.printing import show_answer


def find(
    video: str,
    sentence: str,
    /,
    *,
    top: options.Top = None,
    boxes: options.Boxes = False,
    save: Path | None = None,
    model: options.Model = None,
    encoder: options.Encoder = None,
    detector: options.Detector = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Find the moments of one video that a sentence describes.

    Parameters
    ----------
    video
        A video, a folder of numbered pictures or a feature file.
    sentence
        What to look for, such as "a dog jumps".
    save
        Write the best moment to this MP4, with its sound and any box.
    """
    show_answer(whenwhere.find(**without_json(locals())), json)


def predict(
    rows: Path,
    /,
    *,
    out: Path,
    top: options.Top = None,
    boxes: options.Boxes = False,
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
