"""A plot of a score against a setting, such as the moment paper's Figure 3."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from whenwhere.core.files import staged

_AUTHOR = "whenwhere grid"


def write_sweep(file: Path, axis: str, values: Sequence[float], lines: Mapping[str, Sequence[Sequence[float]]]) -> None:
    """Each line holds, for each of `values`, a percentage for each seed. Bars are the deviation over seeds."""
    figure, order = Figure((7, 4), layout="constrained"), np.argsort(values)
    axes = figure.add_subplot(xticks=values, ylabel="%")
    for name, seeds in lines.items():
        scores = np.array(seeds)[order]
        deviation = scores.std(axis=1, ddof=1) if scores.shape[1] > 1 else None
        axes.errorbar(np.sort(values), scores.mean(axis=1), deviation, marker="o", capsize=3, label=name)
    axes.set_xlabel(axis, parse_math=False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    with staged(file) as draft:
        figure.savefig(draft, format="png", dpi=120, metadata={"Author": _AUTHOR})


def is_sweep(file: Path) -> bool:
    """Whether `write_sweep` wrote it."""
    return file.is_file() and f"tEXtAuthor\0{_AUTHOR}".encode() in file.read_bytes()
