"""The moment model that a run starts from."""

import logging
from pathlib import Path
from typing import Any

from whenwhere.core.errors import InputError
from whenwhere.encoders.glove import read_glove
from whenwhere.encoders.names import canonical
from whenwhere.models.folder import read_card
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.correction import CorrectionNetwork
from whenwhere.models.moment.model import load_moment_model
from whenwhere.models.moment.paper import PaperModel, encoder_words
from whenwhere.models.moment.settings import MomentSettings
from whenwhere.pipeline.footage import footage_features
from whenwhere.training.data import Data
from whenwhere.training.findings import evenly
from whenwhere.training.moment_correction_task import CorrectionTask
from whenwhere.training.moment_paper_task import PaperTask
from whenwhere.training.moment_task import MomentTask
from whenwhere.training.recipe import checked

log = logging.getLogger(__name__)

_CENTRE_ROWS = 1024
"""Enough for a mean."""


def moment_task(
    data: Data, network: dict[str, Any], encoder: str, start: Path | None, glove: Path | None
) -> MomentTask:
    """A task around the model saved in `start`, or around a new one that fits the data."""
    settings = checked(MomentSettings, network, "network")
    if settings.per_domain and not (data.target.videos or start):
        raise InputError("network.per_domain is for `adapt`, which has two domains. Leave it out.")
    if glove and settings.prior:
        raise InputError(
            "--glove is for --preset paper or paper-small. The default preset reads words with its encoder."
        )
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
        if not model.glove:
            raise InputError(f"The model reads words with {settings.word_encoder}, not GloVe. Leave out --glove.")
        if words.table.shape[1] != settings.word_width:
            raise InputError(f"{glove} is not {settings.word_width} wide. Name the file that --model was trained with.")
        model.glove = model.glove.joined(words)
    elif not model:
        if not (words or settings.word_encoder):
            raise InputError(
                "Preset paper needs word vectors. Give --glove glove.6B.300d.txt, from glove.6B.zip at "
                "https://nlp.stanford.edu/projects/glove/, or use --preset paper-small, which needs no such file."
            )
        footage = [*((row.path, row.duration) for row in data.source[:1]), *list(data.target.videos.items())[:1]]
        widths = [footage_features(path, duration, encoder).vectors.shape[1] for path, duration in footage]
        reader = "" if words else canonical(settings.word_encoder)
        word_width = (words.table if words else encoder_words(reader, "a word")).shape[1]
        found = {"video_width": widths[0], "target_width": widths[-1], "word_width": word_width, "word_encoder": reader}
        model = PaperModel(encoder, settings.model_copy(update=found), words)
        if settings.centre:
            rows = evenly(data.source or data.labelled, _CENTRE_ROWS)
            if not rows:
                raise InputError("A new model of this preset learns from labelled rows. Give them with --source.")
            videos = dict.fromkeys((row.path, row.duration) for row in rows)
            model.fit_centres((footage_features(*video, encoder) for video in videos), [row.query for row in rows])
    model.source_paths = {row.path for row in data.source + data.validation} - data.target.videos.keys()
    if not model.glove:
        log.info("Word vectors come from the frozen text tower of %s, in place of GloVe.", model.settings.word_encoder)
    elif unknown := model.glove.unknown(data.sentences):
        log.warning("%d words are not in GloVe, and read as its mean: %s …", len(unknown), ", ".join(unknown[:10]))
    return model
