"""`predict` and `evaluate` on cached features, and default `adapt` beside the encoding of its footage."""

from benchmarks.evaluation_data import data_folder
from benchmarks.speed.timing import ours, row, unseen

if __name__ == "__main__":
    charades = data_folder() / "charades"
    lines = (charades / "train.jsonl").read_text().splitlines()
    with unseen() as folder:
        for verb in ("predict", "evaluate"):
            seconds = []
            for count in (20, len(lines)):
                (rows := folder / "rows.jsonl").write_text("\n".join(lines[:count]))
                out = ["--out", folder / f"{len(seconds)}.jsonl"] if verb == "predict" else []
                seconds.append(ours(verb, rows, "--media", charades, *out).seconds)
            row(f"{verb}: ms for each further row", 1000 * (seconds[1] - seconds[0]) / (len(lines) - 20))
        actions = data_folder() / "actions"
        given = ["--target", actions / "cctv-target-events.jsonl", "--source", actions / "day-train-events.jsonl"]
        first, again = (ours("adapt", *given, "--out", folder / name).seconds for name in ("first", "again"))
        row("adapt: seconds of encoding, and of the rest", first - again, again)
