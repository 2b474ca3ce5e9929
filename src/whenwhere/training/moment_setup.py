"""The moment model that a run starts from."""

import logging
from pathlib import Path
from typing import Any

from whenwhere.core.errors import InputError
from whenwhere.encoders.dual import load_encoder
from whenwhere.encoders.glove import read_glove
from whenwhere.models.folder import read_card
from whenwhere.models.moment.model import MomentModel
from whenwhere.models.moment.settings import MomentSettings
from whenwhere.pipeline.footage import footage_features
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.training.data import Data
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
    words = read_glove(glove, data.sentences) if glove else None
    if start:
        model = MomentModel.load(start, read_card(start), settings)
        if words and words.table.shape[1] != settings.word_width:
            raise InputError(f"{glove} is not {settings.word_width} wide. Name the file that {start} was trained with.")
        if words and model.glove:
            model.glove = model.glove.joined(words)
    else:
        if settings.prior:
            video_width = word_width = len(load_encoder(encoder).encode_text(data.sentences[0]).vector)
        elif words:
            footage = [*((row.path, row.duration) for row in data.source[:1]), *list(data.target.videos.items())[:1]]
            widths = [footage_features(path, duration, encoder).vectors.shape[1] for path, duration in footage]
            video_width, settings = widths[0], settings.model_copy(update={"target_width": widths[-1]})
            word_width = words.table.shape[1]
        else:
            raise InputError("Preset paper needs word vectors. Give a GloVe text file with --glove.")
        model = MomentModel(settings.model_copy(update={"video_width": video_width, "word_width": word_width}), words)
    model.source_paths = {row.path for row in data.source + data.validation} - data.target.videos.keys()
    if model.glove and (unknown := model.glove.unknown(data.sentences)):
        log.warning("%d words are not in GloVe, and read as its mean: %s …", len(unknown), ", ".join(unknown[:10]))
    return MomentTask(MomentFinder(encoder, model))
