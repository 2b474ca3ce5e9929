"""The plots of a run's report, each as PNG bytes, which are empty if the run has no data for it."""

import io
import textwrap
import warnings
from importlib.util import find_spec
from itertools import groupby

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from whenwhere.core.features import unit
from whenwhere.training.findings import Findings

PROJECTION = "t-SNE" if find_spec("sklearn") else "PCA"
_COLOURS = {"source": "#2166ac", "target": "#d6604d", "starting model": "#999999", "kept model": "#1b7837"}
_MARKERS = {"video": "o", "sentence": "^"}


def curves(logged: dict[str, list[tuple[int, float]]]) -> bytes:
    """A panel for each group of logged scalars, such as `loss/…`."""
    families = {name: list(own) for name, own in groupby(sorted(logged), lambda name: name.partition("/")[0])}
    if not any(len(points) > 1 for points in logged.values()):
        return b""
    figure = Figure((11, 2.8 * ((len(families) + 1) // 2)), layout="constrained")
    for number, (family, names) in enumerate(families.items(), 1):
        axes = figure.add_subplot(
            (len(families) + 1) // 2, 2, number, title=family if names[1:] else names[0], xlabel="epoch"
        )
        for line, name in enumerate(names):
            axes.plot(*np.transpose(logged[name]), "." + "-:"[line // 10 % 2], label=name.rpartition("/")[2])
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        if len(names) > 1:
            axes.legend(fontsize=7, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, ncols=1 + len(names) // 13)
    return _png(figure)


def domains(findings: Findings) -> bytes:
    """The network's embeddings before and after training, projected by `PROJECTION`."""
    if not (shown := findings.points):
        return b""
    figure = Figure((5.5 * len(shown), 4), layout="tight")
    for axes, (name, points) in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown.items(), strict=True):
        states = unit(np.concatenate(list(points.values())))
        placed = np.split(_project(states), np.cumsum(list(map(len, points.values()))))
        for (domain, kind), own in zip(points, placed, strict=False):
            axes.scatter(*own.T, 18, _COLOURS[domain], marker=_MARKERS[kind], alpha=0.7, label=f"{domain} {kind}s")
        axes.set(title=f"{name} ({PROJECTION})", xticks=[], yticks=[])
    axes.legend(fontsize=8)
    return _png(figure)


def _project(states: np.ndarray) -> np.ndarray:
    """[N, D] to [N, 2]."""
    if PROJECTION == "PCA":
        left, singular, _ = np.linalg.svd(states - states.mean(axis=0), full_matrices=False)
        return left[:, :2] * singular[:2]
    from sklearn.manifold import TSNE

    return TSNE(perplexity=min(30, len(states) / 4), max_iter=400, method="exact", random_state=0).fit_transform(states)


def answers(findings: Findings) -> bytes:
    """For each sample row, a bar for its label if it has one, and for each model's answer."""
    if not findings.rows:
        return b""
    figure = Figure((11, 0.9 + 0.55 * len(findings.rows)), layout="tight")
    axes = figure.add_subplot(xlabel="seconds into the video, or the part of it that was asked about")
    bars = {name: [[(m.start, m.end)] for m in moments] for name, moments in findings.answers.items()}
    bars["label"] = [list(row.windows) for row in findings.rows]
    for lane, (name, rows) in enumerate(bars.items()):
        zeros = [row.segment[0] if row.segment else 0 for row in findings.rows]
        if spans := [(n + 0.24 * lane - 0.24, b - a, a - zeros[n]) for n, own in enumerate(rows) for a, b in own]:
            places, lengths, starts = np.transpose(spans)
            axes.barh(places, lengths, 0.22, starts, color=_COLOURS.get(name, "#e0a800"), label=name)
    names = [f"{textwrap.shorten(row.query, 55)}\n{findings.name(row)[-40:]}" for row in findings.rows]
    axes.set_yticks(range(len(names)), names, fontsize=8, parse_math=False)
    axes.set(xlim=(0, None), ylim=(len(names) - 0.5, -0.5))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
    return _png(figure)


def _png(figure: Figure) -> bytes:
    with warnings.catch_warnings(action="ignore"):  # Of letters that the font lacks.
        figure.savefig(picture := io.BytesIO(), format="png", dpi=90)
    return picture.getvalue()
