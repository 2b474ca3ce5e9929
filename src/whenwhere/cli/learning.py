"""The commands that train, adapt and evaluate."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import whenwhere
from whenwhere.cli import options
from whenwhere.cli.options import without_json
from whenwhere.cli.printing import show_evaluation, show_trained
from whenwhere.core.results import FOUND

_MANY = Parameter(consume_multiple=True)


def train(
    labels: Path,
    /,
    *,
    out: options.Out,
    task: options.Task = None,
    preset: options.Preset = None,
    seed: options.Seed = None,
    epochs: options.Epochs = None,
    model: options.Model = None,
    encoder: options.Encoder = None,
    media: options.Media = None,
    library: options.Features = None,
    validation: options.Validation = None,
    glove: options.Glove = None,
    checkpoint: options.Checkpoint = None,
    recipe: options.Recipe = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train on labelled rows. Run it again to resume after a kill.

    Parameters
    ----------
    labels
        CSV or JSON Lines with `video`, `query`, `start` and `end`, or an official annotation file.
    """
    show_trained(whenwhere.train(**locals()))


def adapt(
    *,
    target: Path,
    out: options.Out,
    sentences: Path | None = None,
    source: Path | None = None,
    labels: Path | None = None,
    model: options.Model = None,
    unpaired: bool = False,
    fallback: Annotated[bool | None, Parameter(negative="--no-fallback")] = None,
    techniques: str | None = None,
    task: options.Task = None,
    preset: options.Preset = None,
    seed: options.Seed = None,
    epochs: options.Epochs = None,
    encoder: options.Encoder = None,
    source_media: options.Media = None,
    target_media: options.Media = None,
    library: options.Features = None,
    validation: options.Validation = None,
    glove: options.Glove = None,
    checkpoint: options.Checkpoint = None,
    recipe: options.Recipe = None,
    plugin: options.Plugin = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Adapt to footage that nobody has labelled. Run it again to resume after a kill.

    Parameters
    ----------
    target
        Rows, whose times and boxes are never read, or footage: a video, a folder or a library.
    sentences
        For footage: sentences about it, one on each line. They are optional.
    source
        Labelled rows to train on alongside.
    labels
        A few labelled rows of the target's kind, to learn from and to judge by.
    fallback
        Keep the starting model unless there is evidence of a gain. On, except in preset paper.
    unpaired
        Forget which of the target's sentences goes with which video.
    techniques
        Names, separated by commas, or `none`. By default, the preset's.
    """
    arguments = dict(locals())
    if techniques is not None:
        arguments["techniques"] = [name for name in techniques.replace(",", " ").split() if name != "none"]
    show_trained(whenwhere.adapt(**arguments))


def evaluate(
    labels: Path,
    /,
    *,
    model: options.Model = None,
    predictions: Path | None = None,
    count: bool = False,
    threshold: options.Threshold = FOUND,
    thorough: options.Thorough = False,
    fast: options.Fast = False,
    encoder: options.Encoder = None,
    detector: options.Detector = None,
    media: options.Media = None,
    json: options.Json = False,
) -> None:
    """Score a model or a predictions file, beside the baselines.

    Parameters
    ----------
    labels
        Labelled rows, or an official annotation file.
    predictions
        JSON Lines from `predict`, or in Moment-DETR's format.
    count
        Also score `scan`, on every video with every sentence. What has no row is taken to be absent.
    """
    show_evaluation(whenwhere.evaluate(**without_json(locals())), json)


def grid(
    grid: Path,
    /,
    *,
    data: Path,
    out: Path,
    tables: Annotated[tuple[str, ...], _MANY] = (),
    transfers: Annotated[tuple[str, ...], _MANY] = (),
    seeds: Annotated[tuple[int, ...], _MANY] = (),
    published: bool = False,
    recipe: options.Recipe = None,
    encoder: options.Encoder = None,
    glove: options.Glove = None,
    checkpoint: options.Checkpoint = None,
    plugin: options.Plugin = None,
) -> None:
    """Run transfers, ablations and seeds, and print their tables. Run it again to resume.

    Parameters
    ----------
    grid
        moment-paper, tube-paper or a TOML file.
    data
        The folder that holds the data sets.
    out
        The folder for the runs and tables.md.
    tables
        Only these, such as table-2.
    transfers
        Only these, such as charades-tacos.
    seeds
        In place of the grid's.
    published
        Use the published feature files, through a projection for each domain, in place of the videos.
    """
    print(whenwhere.grid(**locals()).markdown)
