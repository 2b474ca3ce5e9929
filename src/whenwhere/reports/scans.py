"""A scan as tables and a timeline."""

import json
import logging
import textwrap
from collections.abc import Sequence
from pathlib import Path

from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MultipleLocator

from whenwhere.core.clock import clock
from whenwhere.core.files import staged, write_lines
from whenwhere.core.results import Answer
from whenwhere.pipeline.scanning import Bout, Scan, Tally
from whenwhere.reports.tables import write_csv

log = logging.getLogger(__name__)

_PLOTTED_VIDEOS = 150
_TICK_SECONDS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600)


def write_scan(scan: Scan, bouts: Path, per_video: Path, per_hour: Path, timeline: Path) -> None:
    """The tables end with `clock` and `clock_source` if any video's start is known."""
    timed = ["clock", "clock_source"] if scan.starts else []

    def when(video: str, seconds: float = 0, stated: str | None = None) -> list[str]:
        return (
            [stated or start.clock(seconds), start.source] if (start := scan.starts.get(video)) else [""] * len(timed)
        )

    rows = [(*bout, round(bout.end - bout.start, 3), *when(bout.video, bout.start)) for bout in scan.bouts]
    write_csv(bouts, [*Bout._fields, "seconds", *timed], rows)
    totals = [(tally.video, *tally[2:-1], *when(tally.video)) for tally in scan.tallies()]
    write_csv(per_video, ["video", *Tally._fields[2:-1], *timed], totals)
    hours = [(*tally[:-1], *when(tally.video, stated=tally.clock)) for tally in scan.tallies(hourly=True)]
    write_csv(per_hour, [*Tally._fields[:-1], *timed], hours)
    with rc_context({"text.parse_math": False}), staged(timeline) as draft:
        _timeline(scan).savefig(draft, dpi=110, bbox_inches="tight")


def write_instances(answers: Sequence[Answer], table: Path, tubes: Path) -> None:
    """A row for each instance, and the answers as `export` reads them."""
    rows = [(m.video, a.query, m.track, m.start, m.end, m.score) for a in answers for m in a.moments]
    write_csv(table, ["video", "query", "track", "start", "end", "score"], rows)
    write_lines(tubes, (json.dumps(answer.to_dict()) for answer in answers))


def _timeline(scan: Scan) -> Figure:
    if len(scan.durations) > _PLOTTED_VIDEOS:
        log.warning("The timeline shows the first %d videos. The tables have them all.", _PLOTTED_VIDEOS)
    rows = {video: row for row, video in enumerate(list(scan.durations)[:_PLOTTED_VIDEOS])}
    palette = colormaps["tab10" if len(scan.sentences) <= 10 else "tab20"]
    colours = {sentence: palette(n % palette.N) for n, sentence in enumerate(scan.sentences)}
    figure = Figure((11, 0.7 + 0.35 * len(rows)))
    axes = figure.subplots()
    axes.barh(range(len(rows)), [scan.durations[video] for video in rows], 0.7, color="#e8e8e8")
    by_video: dict[str, list[Bout]] = {video: [] for video in scan.durations}
    for bout in scan.bouts:
        by_video[bout.video].append(bout)
    for video, row in rows.items():
        own = by_video[video]
        shown = [sentence for sentence in scan.sentences if any(bout.query == sentence for bout in own)]
        for lane, sentence in enumerate(shown):  # Bouts can be simultaneous.
            spans = [(bout.start, bout.end - bout.start) for bout in own if bout.query == sentence]
            axes.broken_barh(
                spans, (row - 0.35 + 0.7 * lane / len(shown), 0.7 / len(shown)), color=colours[sentence], lw=0
            )
    axes.set_yticks(range(len(rows)), [Path(video).name for video in rows])
    axes.invert_yaxis()
    longest = max(scan.durations.values(), default=1)
    axes.xaxis.set_major_locator(MultipleLocator(next(step for step in _TICK_SECONDS if longest <= 12 * step)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: clock(seconds, 0)))
    axes.spines[["top", "right", "left"]].set_visible(False)
    keys = [*(Patch(color=colour) for colour in colours.values()), Patch(color="#e8e8e8")]
    labels = [textwrap.shorten(sentence, 60) for sentence in [*colours, "none"]]
    axes.legend(keys, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure
