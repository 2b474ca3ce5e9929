"""An answer as an HTML table with stills, which a notebook shows."""

import base64
import io
from html import escape
from pathlib import Path

from whenwhere.core.clock import clock
from whenwhere.core.errors import InputError
from whenwhere.core.paths import is_features
from whenwhere.core.results import Answer, Moment
from whenwhere.reports.sheets import stills
from whenwhere.video.reader import open_video

_STILLS, _ILLUSTRATED = 3, 10
"""Each still is decoded, and is saved with the notebook, so only the first few moments get any."""


def answer_html(answer: Answer) -> str:
    """Stills are left out for features, and for a video that is offline."""
    columns = {
        "start": [clock(moment.start) for moment in answer.moments],
        "end": [clock(moment.end) for moment in answer.moments],
        "score": [f"{moment.score:.2f}" for moment in answer.moments],
        "clock": [f"{m.clock.replace('T', ' ')} ({m.clock_source})" if m.clock else "" for m in answer.moments],
        "said": [moment.text or "" for moment in answer.moments],
        "video": [Path(moment.video).name for moment in answer.moments],
    }
    cells = {name: list(map(_text, column)) for name, column in columns.items() if any(column)}
    cells[""] = [_pictures(moment) if rank < _ILLUSTRATED else "" for rank, moment in enumerate(answer.moments)]
    header = "".join(f"<th>{name}</th>" for name in cells)
    rows = "".join(
        f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in zip(*cells.values(), strict=True)
    )
    verdict = "" if answer.found else ": nothing matches well." + " These are the nearest moments." * bool(rows)
    table = f"<table><thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>" * bool(rows)
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{_text(answer.query)}</b>{verdict}</p>{table}</div>'


def _text(text: str) -> str:
    return escape(text.encode(errors="replace").decode())


def _pictures(moment: Moment) -> str:
    try:
        pictures = (
            []
            if is_features(Path(moment.video))
            else stills(open_video(Path(moment.video).expanduser()), moment, _STILLS)
        )
    except InputError, OSError:
        return "offline"
    tags = []
    for picture in pictures:
        picture.save(jpeg := io.BytesIO(), "JPEG", quality=80)
        data = base64.b64encode(jpeg.getvalue()).decode()
        tags.append(f'<img alt="" style="display:inline;height:90px" src="data:image/jpeg;base64,{data}">')
    return f'<div style="white-space:nowrap">{" ".join(tags)}</div>'
