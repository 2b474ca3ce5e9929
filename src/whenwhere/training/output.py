"""The folder of a run, in which we replace and delete only what we wrote."""

from pathlib import Path

from whenwhere.core.errors import InputError
from whenwhere.core.files import DRAFTS
from whenwhere.models.folder import CARD, Card, has_whole_weights, read_card
from whenwhere.training.checkpoint import CHECKPOINT, read_progress

REPORT, LOGS, LOG_SUFFIX = "report.html", "logs", ".whenwhere"
_REPORT_TITLE = b"<title>whenwhere run</title>"


def check_folder(out: Path, start: Path | None) -> None:
    """Refuse a folder in which a run would hit another's files, or its own starting model. No option allows that."""
    if out.is_file():
        raise InputError(f"{out} is a file. Name another folder for the model.")
    if start and out.resolve() == start.resolve():
        raise InputError(f"{out} is the model that the run starts from. Name another folder for the new one.")
    has_run = any([_saved(out), read_progress(out)])  # Each refuses a file of that name which is not ours.
    report, logs = out / REPORT, out / LOGS
    foreign = [] if has_run else [file for file in logs.glob("*") if file.suffix != LOG_SUFFIX]
    foreign += [logs] * logs.is_file()
    foreign += [report] * (report.is_dir() or (report.exists() and _REPORT_TITLE not in report.read_bytes()))
    if foreign:
        raise InputError(f"{foreign[0]} was not written by whenwhere. Move it, or name another folder for the model.")


def finished(out: Path, fingerprint: str) -> Card | None:
    """The card of this same run, if its model is there and whole. Refuses a folder that holds another run."""
    saved = _saved(out)
    if (earlier := saved or read_progress(out)) and earlier.run != fingerprint:
        raise InputError(
            f"{out} holds a run with other data or settings, or from another version. "
            "Name another folder, or pass --overwrite."
        )
    return saved if saved and has_whole_weights(out, saved) else None


def tidy(out: Path) -> None:
    """Delete the checkpoint, and any drafts that outlived a kill."""
    for file in [out / CHECKPOINT, *out.glob(f"{DRAFTS}.safetensors")]:
        file.unlink(missing_ok=True)


def _saved(out: Path) -> Card | None:
    return read_card(out) if (out / CARD).exists() else None
