"""The commands that train, adapt and evaluate."""

from pathlib import Path

import whenwhere
from whenwhere.cli import options
from whenwhere.cli.options import without_json
from whenwhere.cli.printing import show_evaluation, show_trained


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
    model: options.Model = None,
    unpaired: bool = False,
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
    plugin: Path | None = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Adapt to footage that nobody has labelled. Run it again to resume after a kill.

    Parameters
    ----------
    target
        Rows, whose times and boxes are never read, or a folder of footage.
    sentences
        For a folder: sentences about its footage, one on each line.
    source
        Labelled rows to train on alongside.
    unpaired
        Forget which of the target's sentences goes with which video.
    techniques
        Names, separated by commas, or `none`. By default, the preset's.
    plugin
        A Python file that defines techniques of your own. It is run.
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
    """
    show_evaluation(whenwhere.evaluate(**without_json(locals())), json)
