"""Find when and where a sentence happens in a video, and adapt to new footage without labels.

Names are imported when first used, so that `import whenwhere` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from whenwhere.api.data import shapes as shapes
    from whenwhere.api.data import split_indoor_outdoor as split_indoor_outdoor
    from whenwhere.api.data import split_real_movie as split_real_movie
    from whenwhere.api.demo import demo as demo
    from whenwhere.api.evaluate import evaluate as evaluate
    from whenwhere.api.export import export as export
    from whenwhere.api.find import find as find
    from whenwhere.api.find import predict as predict
    from whenwhere.api.grid import grid as grid
    from whenwhere.api.library import contents as contents
    from whenwhere.api.library import index as index
    from whenwhere.api.library import relink as relink
    from whenwhere.api.library import remove as remove
    from whenwhere.api.scan import scan as scan
    from whenwhere.api.search import search as search
    from whenwhere.api.train import Trained as Trained
    from whenwhere.api.train import adapt as adapt
    from whenwhere.api.train import train as train
    from whenwhere.api.upkeep import clear_cache as clear_cache
    from whenwhere.api.upkeep import doctor as doctor
    from whenwhere.core.errors import InputError as InputError
    from whenwhere.core.errors import WhenwhereError as WhenwhereError
    from whenwhere.core.results import Answer as Answer
    from whenwhere.core.results import Moment as Moment
    from whenwhere.evaluation.report import Evaluation as Evaluation

_HOMES = {
    "api.data": ["shapes", "split_indoor_outdoor", "split_real_movie"],
    "api.demo": ["demo"],
    "api.evaluate": ["evaluate"],
    "api.find": ["find", "predict"],
    "api.export": ["export"],
    "api.grid": ["grid"],
    "api.library": ["contents", "index", "relink", "remove"],
    "api.scan": ["scan"],
    "api.search": ["search"],
    "api.train": ["Trained", "adapt", "train"],
    "api.upkeep": ["clear_cache", "doctor"],
    "core.errors": ["InputError", "WhenwhereError"],
    "core.results": ["Answer", "Moment"],
    "evaluation.report": ["Evaluation"],
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"whenwhere.{home}"), name)
    raise AttributeError(f"module 'whenwhere' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
