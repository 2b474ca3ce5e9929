"""The tube model that a run starts from."""

from pathlib import Path
from typing import Any

from whenwhere.core.errors import InputError
from whenwhere.encoders.detector import detector_name, load_detector
from whenwhere.models.folder import read_card
from whenwhere.models.tube.linked import LinkedModel
from whenwhere.models.tube.prior import CURRENT, TubePrior
from whenwhere.models.tube.settings import TubeSettings
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.pipeline.tubes import PixelFinder, TubeFinder
from whenwhere.training.data import Data
from whenwhere.training.linked_task import LinkedTask
from whenwhere.training.recipe import checked
from whenwhere.training.tube_task import TubeTask


def tube_task(
    data: Data, network: dict[str, Any], moments: MomentFinder, start: Path | None, checkpoint: Path | None
) -> TubeTask:
    """A task around the model saved in `start`, or around a new one, which may import a published `checkpoint`."""
    settings, encoder = checked(TubeSettings, network, "network"), moments.encoder
    if bare := [row for row in data.source + data.validation + data.labelled if not row.boxes]:
        raise InputError(f"{len(bare)} rows have no boxes, such as {bare[0].place} ({bare[0].video}). Add them.")
    if checkpoint and (settings.prior or settings.frozen or start):
        raise InputError("--checkpoint starts a new model of --preset paper. Add that, and leave out --model.")
    if settings.prior:
        model = LinkedModel.load(start, read_card(start), settings) if start else _new_linked_model(settings)
        return LinkedTask(model, TubeFinder(moments, settings.detector, model))

    if settings.frozen:
        from whenwhere.models.tube.frozen import FrozenModel
        from whenwhere.training.frozen_task import FrozenTask

        small = FrozenModel.load(start, read_card(start), settings) if start else FrozenModel.new(settings, encoder)
        return FrozenTask(small, PixelFinder(encoder, small, remember=False))

    from whenwhere.models.tube.checkpoints import import_checkpoint
    from whenwhere.models.tube.pixels import PixelModel, PixelNetwork
    from whenwhere.training.pixel_task import PixelTask

    if start:
        stcat = PixelModel.load(start, read_card(start), settings)
    else:
        stcat = PixelModel(PixelNetwork.from_hub(settings, weights=checkpoint is None), settings)
        if checkpoint:
            import_checkpoint(checkpoint, stcat.network)
    return PixelTask(stcat, PixelFinder(encoder, stcat, remember=False))


def _new_linked_model(settings: TubeSettings) -> LinkedModel:
    width = len(load_detector(settings.detector).encode_text("a person").vector)
    found = {"region_width": width, "detector": detector_name(settings.detector)}
    return LinkedModel(settings.model_copy(update=found), CURRENT if settings.tracks else TubePrior())
