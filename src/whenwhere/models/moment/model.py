"""What the pipeline asks of a moment model, and the one place that picks a stored model's class."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from whenwhere.core.features import VideoFeatures
from whenwhere.models.moment.corrected import CorrectedPrior
from whenwhere.models.moment.proposal import Proposal

if TYPE_CHECKING:
    from whenwhere.models.folder import Card
    from whenwhere.models.moment.paper import PaperModel
    from whenwhere.models.moment.settings import MomentSettings


class MomentModel(Protocol):
    """`CorrectedPrior` or `PaperModel`. Videos and sentences are prepared apart, so each can be used many times."""

    encoder: str

    def width(self, path: Path) -> int:
        """How wide this footage's features must be."""

    def steps(self, features: VideoFeatures) -> VideoFeatures:
        """A feature file's features, on steps that the model can read."""

    def encode_video(self, features: VideoFeatures, path: Path) -> Any: ...

    def encode_text(self, sentence: str) -> Any: ...

    def propose(self, video: Any, query: Any, count: int, overlap: float) -> list[Proposal]:
        """Up to `count` moments, no two with an IoU above `overlap`."""


def load_moment_model(folder: Path, card: Card, settings: MomentSettings | None = None) -> CorrectedPrior | PaperModel:
    """With `settings`, which replace the card's, the model is ready to train further."""
    from whenwhere.models.folder import misfit, read_weights

    weights = read_weights(folder, card)
    try:
        if settings.prior if settings else card.network.get("prior", True):
            return CorrectedPrior.restored(card, weights, settings)
        from whenwhere.models.moment.paper import PaperModel

        return PaperModel.restored(card, weights, settings)
    except (ValueError, RuntimeError, KeyError) as error:
        raise misfit(folder) from error
