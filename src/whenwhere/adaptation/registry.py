"""Techniques by name."""

import runpy
from pathlib import Path
from typing import Any

from whenwhere.adaptation.adversarial import AdversarialAlignment
from whenwhere.adaptation.calibrating import Calibrate
from whenwhere.adaptation.domain import DomainLoss
from whenwhere.adaptation.expansion import TemporalExpansion
from whenwhere.adaptation.graph import GraphAlignment
from whenwhere.adaptation.labels import FewLabels
from whenwhere.adaptation.mining import Mining
from whenwhere.adaptation.teacher import Teacher
from whenwhere.adaptation.threshold import ThresholdFilter
from whenwhere.core.errors import InputError
from whenwhere.training.protocol import Technique
from whenwhere.training.recipe import checked

_BUILT_IN: list[type[Technique]] = [
    FewLabels,
    DomainLoss,
    Mining,
    Teacher,
    ThresholdFilter,
    TemporalExpansion,
    AdversarialAlignment,
    GraphAlignment,
    Calibrate,
]
"""In the order in which they run."""


def known_techniques(task: str, plugin: Path | None) -> dict[str, type[Technique]]:
    """The task's techniques, with those that a Python file defines. Naming that file runs it."""
    kinds = list(_BUILT_IN)
    if plugin:
        if not plugin.is_file():
            raise InputError(f"{plugin} does not exist. Name a Python file that defines a Technique.")
        defined = [value for value in runpy.run_path(str(plugin)).values() if isinstance(value, type)]
        kinds += [kind for kind in defined if issubclass(kind, Technique) and hasattr(kind, "name")]
    return {kind.name: kind for kind in kinds if task in kind.tasks}


def technique_options(known: dict[str, type[Technique]], listed: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The checked options of the listed techniques, in running order."""
    if unknown := listed.keys() - known.keys():
        raise InputError(f"There is no technique {min(unknown)!r} for this task. There are: {', '.join(known)}.")
    for name in listed:
        if lacking := set(known[name].needs) - {"source", "labels", *listed}:
            raise InputError(f"The technique {name} works on the output of {min(lacking)}. Add that too.")
    return {
        name: checked(kind.Options, listed[name], f"techniques.{name}")
        for name, kind in known.items()
        if name in listed
    }
