"""Techniques by name."""

import runpy
from pathlib import Path

from whenwhere.adaptation.adversarial import AdversarialAlignment
from whenwhere.adaptation.calibration import Calibration
from whenwhere.adaptation.domain import DomainLoss
from whenwhere.adaptation.events import Events
from whenwhere.adaptation.exemplars import Exemplars
from whenwhere.adaptation.expansion import TemporalExpansion
from whenwhere.adaptation.graph import GraphAlignment
from whenwhere.adaptation.hubness import Hubness
from whenwhere.adaptation.label_calibration import LabelCalibration
from whenwhere.adaptation.labels import FewLabels
from whenwhere.adaptation.mining import Mining
from whenwhere.adaptation.moments import Moments
from whenwhere.adaptation.teacher import Teacher
from whenwhere.adaptation.threshold import ThresholdFilter
from whenwhere.core.errors import InputError
from whenwhere.training.protocol import Technique

_BUILT_IN: list[type[Technique]] = [
    Moments,
    FewLabels,
    DomainLoss,
    Mining,
    Teacher,
    ThresholdFilter,
    TemporalExpansion,
    AdversarialAlignment,
    GraphAlignment,
    Events,
    Hubness,
    Calibration,
    LabelCalibration,
    Exemplars,
]
"""In the order in which they run."""


def known_techniques(plugin: Path | None = None) -> list[type[Technique]]:
    """Ours, then those that a Python file defines. Naming that file runs it."""
    if plugin and not plugin.is_file():
        raise InputError(f"{plugin} does not exist. Name a Python file that defines a Technique.")
    defined = [value for value in runpy.run_path(str(plugin)).values() if isinstance(value, type)] if plugin else []
    return _BUILT_IN + [kind for kind in defined if issubclass(kind, Technique) and hasattr(kind, "name")]
