"""The commands that make data sets."""

from pathlib import Path
from typing import Literal

from cyclopts import App

import whenwhere
from whenwhere.cli import options
from whenwhere.cli.printing import show_written

app = App(name="data", help="Make data sets for tubes.")


@app.command
def indoor_outdoor(
    vidstg: Path,
    /,
    *,
    out: Path,
    media: options.Media = None,
    by: Literal["pictures", "objects"] = "pictures",
    encoder: options.Encoder = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Split VidSTG into an indoor source and an outdoor target.

    Parameters
    ----------
    vidstg
        The folder of VidSTG's annotation files.
    out
        The folder for the rows.
    by
        Judge the scene from eight frames, or from the annotated objects, which needs no videos.
    """
    show_written(whenwhere.split_indoor_outdoor(**locals()))


@app.command
def real_movie(
    vidstg: Path,
    hcstvg: Path,
    /,
    *,
    out: Path,
    source_media: options.Media = None,
    target_media: options.Media = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Make VidSTG's sentences about people the source, and HC-STVG the target.

    Parameters
    ----------
    vidstg
        The folder of VidSTG's annotation files.
    hcstvg
        The folder of HC-STVG's, v1 or v2.
    out
        The folder for the rows.
    """
    show_written(whenwhere.split_real_movie(**locals()))


@app.command
def shapes(*, out: Path, clips: int = 24, seed: int = 0) -> None:
    """Generate small videos of moving shapes, with sentences and tubes, in two domains.

    Parameters
    ----------
    out
        The folder for the four sets.
    clips
        Clips in each set.
    seed
        The same seed gives the same clips.
    """
    show_written(whenwhere.shapes(**locals()))
