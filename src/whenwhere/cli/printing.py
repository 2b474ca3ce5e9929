"""Results, for people and for programs."""

import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from whenwhere.core.clock import clock
from whenwhere.core.results import Answer

if TYPE_CHECKING:
    from whenwhere.api.train import Trained
    from whenwhere.evaluation.report import Evaluation, Scores
    from whenwhere.pipeline.scanning import Scan


def show_table(header: list[str], rows: list[list[str]]) -> None:
    """Plain aligned columns, which never wrap or cut a path."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in [header, *rows]:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def show_answer(answer: Answer, as_json: bool) -> None:
    if as_json:
        print(json.dumps(answer.to_dict()))
        return
    if not answer.found:
        asked = f'"{answer.query}"' if answer.query else "the picture"
        print(f"Nothing matches {asked} well." + " The nearest moments:" * bool(answer.moments))
    if not answer.moments:
        return
    header, rows = ["#", "start", "end", "score", "video"], []
    for rank, moment in enumerate(answer.moments, 1):
        rows.append([str(rank), clock(moment.start), clock(moment.end), f"{moment.score:.2f}", moment.video])
        if moment.boxes or moment.subject_found is False:
            header[5:] = ["track"] * bool(moment.track) + ["box midway (x1 y1 x2 y2)"]
            box = moment.boxes[len(moment.boxes) // 2][1:] if moment.boxes else ()
            rows[-1] += [str(moment.track)] * bool(moment.track)
            rows[-1].append(" ".join(f"{side:.0f}" for side in box) or "the subject was not found")
    rows = [row + [""] * (len(header) - len(row)) for row in rows]
    notes = {
        "clock (from)": [f"{m.clock.replace('T', ' ')} ({m.clock_source})" if m.clock else "" for m in answer.moments],
        "said": ["".join(filter(str.isprintable, moment.text or "")) for moment in answer.moments],
    }
    notes = {name: cells for name, cells in notes.items() if any(cells)}
    show_table([*header, *notes], [[*row, *cells] for row, *cells in zip(rows, *notes.values(), strict=True)])


def show_scan(scan: Scan) -> None:
    rows = []
    for sentence in scan.sentences:
        lengths = [bout.end - bout.start for bout in scan.bouts if bout.query == sentence]
        rows.append([str(len(lengths)), clock(sum(lengths)), sentence])
    for row, answer in zip(rows, scan.instances or [], strict=False):
        row.insert(1, str(len(answer.moments)))
    show_table(["bouts", *["instances"] * bool(scan.instances), "in all", "sentence"], rows)
    if misses := scan.near_misses:
        print("\nThe nearest misses of the sentences with no bouts, which a lower --threshold would count:")
        rows = [[f"{miss.score:.2f}", clock(miss.start), clock(miss.end), miss.query, miss.video] for miss in misses]
        show_table(["score", "start", "end", "sentence", "video"], rows)


def show_written(files: dict[Path, int]) -> None:
    show_table(["rows", "file"], [[str(rows), str(file)] for file, rows in files.items()])


def show_trained(trained: Trained) -> None:
    print(textwrap.fill(trained.verdict, 100))
    print(f"The model is in {trained.folder}, and its report is {trained.report}.")


def show_evaluation(evaluation: Evaluation, as_json: bool) -> None:
    if as_json:
        print(json.dumps(evaluation.to_dict()))
        return

    def cell(scores: Scores, metric: str, sign: str) -> str:
        if metric not in scores.values:
            return ""
        low, high = scores.intervals[metric]
        return f"{scores[metric]:{sign}6.2f} ({low:{sign}.1f}, {high:{sign}.1f})"

    columns = {name: (scores, "") for name, scores in ({evaluation.system: evaluation} | evaluation.baselines).items()}
    columns |= {kind: (scores, "") for kind, scores in evaluation.kinds.items() if len(evaluation.kinds) > 1}
    columns |= {f"gain on {name}": (scores, "+") for name, scores in list(evaluation.gains.items())[-1:]}
    rows = [
        [metric, *(cell(scores, metric, sign) for scores, sign in columns.values())] for metric in evaluation.values
    ]
    show_table(["%", *(name.replace("_", " ") for name in columns)], rows)
    if presence := evaluation.presence:
        print()
        fields = ["precision", "recall", "present", "absent"]
        listed = [*presence["sentences"].items(), ("(all)", presence)]
        show_table(
            [*fields, "sentence"], [[*("-" if own[f] is None else str(own[f]) for f in fields), q] for q, own in listed]
        )
    if evaluation.counting:
        print()
        measures = list(next(iter(evaluation.counting.values())))
        rows = [[name, *(f"{own[measure]:.2f}" for measure in measures)] for name, own in evaluation.counting.items()]
        show_table(["counting", *(measure.replace("_", " ") for measure in measures)], rows)
    counts = evaluation.rows
    print(f"\nIn brackets: 95% intervals. {counts.used} of {counts.read} rows were used:", end=" ")
    print(f"{counts.clamped} clamped, {counts.dropped} dropped, {counts.missing} with no video.")
