"""One HTML page about a run of `train` or `adapt`. It holds its own pictures, and loads nothing."""

import base64
import io
from importlib.resources import files
from pathlib import Path

import numpy as np
from jinja2 import Environment
from PIL import Image, ImageDraw

from whenwhere.core.boxes import corners
from whenwhere.core.clock import clock
from whenwhere.core.files import write_lines
from whenwhere.models.folder import Card
from whenwhere.reports import run_plots
from whenwhere.reports.sheets import within
from whenwhere.training.findings import Findings, PseudoTube, evenly
from whenwhere.training.output import REPORT
from whenwhere.video.reader import open_video

_PAIRS, _TUBES, _STILLS = 20, 3, 6


def write_report(folder: Path, card: Card, findings: Findings) -> None:
    environment = Environment(autoescape=True, trim_blocks=True)
    environment.filters |= {"clock": clock, "inline": _inline}
    page = environment.from_string(files(__package__).joinpath("run.html").read_text("utf-8")).render(
        card=card,
        name_of=findings.name,
        curves=run_plots.curves(card.outcome["curves"]),
        domains=run_plots.domains(findings),
        answers=run_plots.answers(findings),
        pair_count=len(findings.pairs),
        pairs=evenly(findings.pairs, _PAIRS),
        tubes={kind: [(t.origin.row, _strip(t)) for t in listed[:_TUBES]] for kind, listed in findings.tubes.items()},
    )
    write_lines(folder / REPORT, [page])


def _strip(tube: PseudoTube) -> bytes:
    """Stills along the tube: yellow in the teacher's span, blue where it was extended."""
    video, frames = open_video(tube.origin.row.path), np.flatnonzero(tube.boxed)
    frames = np.unique(frames[np.linspace(0, len(frames) - 1, _STILLS).round().astype(int)])
    size, stills = within(video.size, (176, 132)), []
    for index, frame in zip(frames, video.frames(tube.origin.times[frames], size), strict=True):
        box = tube.boxes[index] * [1 - 2 * tube.origin.mirrored, 1, 1, 1] + [tube.origin.mirrored, 0, 0, 0]
        still, colour = Image.fromarray(frame.pixels), "#ffd60a" if tube.inside[index] else "#30b0ff"
        ImageDraw.Draw(still).rectangle((corners(box) * np.tile(size, 2)).tolist(), outline=colour, width=2)
        stills.append(np.asarray(still))
    Image.fromarray(np.hstack(stills)).save(picture := io.BytesIO(), "JPEG", quality=85)
    return picture.getvalue()


def _inline(picture: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"
