"""The commands that answer sentences."""

from pathlib import Path

import whenwhere
from whenwhere.cli import options
from whenwhere.cli.printing import show_answer


def find(
    video: str,
    sentence: str,
    /,
    *,
    top: options.Top = 5,
    model: options.Model = None,
    encoder: options.Encoder = None,
    json: options.Json = False,
) -> None:
    """Find the moments of one video that a sentence describes.

    Parameters
    ----------
    video
        A video, a folder of numbered pictures or a feature file.
    sentence
        What to look for, such as "a dog jumps".
    """
    show_answer(whenwhere.find(video, sentence, top=top, model=model, encoder=encoder), json)


def predict(
    rows: Path,
    /,
    *,
    out: Path,
    top: options.Top = 10,
    model: options.Model = None,
    encoder: options.Encoder = None,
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
    answers = whenwhere.predict(rows, out, top=top, model=model, encoder=encoder, media=media, overwrite=overwrite)
    print(f"Wrote {len(answers)} answers to {out}.")
