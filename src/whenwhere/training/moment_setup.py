"""The moment model that a run starts from."""

import logging
from pathlib import Path
from typing import Any

from whenwhere.core.errors import InputError
from whenwhere.encoders.glove import read_glove
from whenwhere.models.folder import read_card
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.correction import CorrectionNetwork
from whenwhere.models.moment.model import load_moment_model
from whenwhere.models.moment.paper import PaperModel
from whenwhere.models.moment.settings import MomentSettings
from whenwhere.pipeline.footage import footage_features
from whenwhere.training.data import Data
from whenwhere.training.moment_correction_task import CorrectionTask
from whenwhere.training.moment_paper_task import PaperTask
from whenwhere.training.moment_task import MomentTask
from whenwhere.training.recipe import checked

log = logging.getLogger(__name__)


def moment_task(
    data: Data, network: dict[str, Any], encoder: str, start: Path | None, glove: Path | None
) -> MomentTask:
    """A task around the model saved in `start`, or around a new one that fits the data."""
    settings = checked(MomentSettings, network, "network")
    if settings.per_domain and not (data.target.videos or start):
        raise InputError("network.per_domain is for `adapt`, which has two domains. Leave it out.")
    if glove and settings.prior:
        raise InputError("--glove is for --preset paper. The default preset reads words with its encoder.")
    saved = load_moment_model(start, read_card(start), settings) if start else None
    if isinstance(saved, CorrectedPrior):
        return CorrectionTask(saved)
    if settings.prior and not saved:
        model = CorrectedPrior(encoder)
        widths = dict.fromkeys(("video_width", "word_width"), model.bank.shape[1])
        model.network = CorrectionNetwork(settings.model_copy(update=widths), len(model.prior.span_weights))
        return CorrectionTask(model)
    return PaperTask(_paper_model(data, settings, encoder, saved, glove))


def _paper_model(
    data: Data, settings: MomentSettings, encoder: str, model: PaperModel | None, glove: Path | None
) -> PaperModel:
    words = read_glove(glove, data.sentences) if glove else None
    if model and words:
        if words.table.shape[1] != settings.word_width:
            raise InputError(f"{glove} is not {settings.word_width} wide. Name the file that --model was trained with.")
        model.glove = model.glove.joined(words)
    elif words:
        footage = [*((row.path, row.duration) for row in data.source[:1]), *list(data.target.videos.items())[:1]]
        widths = [footage_features(path, duration, encoder).vectors.shape[1] for path, duration in footage]
        found = {"video_width": widths[0], "target_width": widths[-1], "word_width": words.table.shape[1]}
        model = PaperModel(encoder, settings.model_copy(update=found), words)
    elif not model:
        raise InputError("Preset paper needs word vectors. Give a GloVe text file with --glove.")
    model.source_paths = {row.path for row in data.source + data.validation} - data.target.videos.keys()
    if unknown := model.glove.unknown(data.sentences):
        log.warning("%d words are not in GloVe, and read as its mean: %s …", len(unknown), ", ".join(unknown[:10]))
    return model
