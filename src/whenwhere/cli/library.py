"""The commands that make, keep and serve a library."""

from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

import whenwhere
from whenwhere.cli import options
from whenwhere.cli.printing import show_table
from whenwhere.core.clock import clock

app = App(name="library", help="List, trim and relink a library.")


def index(
    folder: Path | None = None,
    /,
    *,
    library: options.Library,
    thorough: options.Thorough = False,
    speech: bool = False,
    speech_model: options.SpeechModel = None,
    language: options.Language = None,
    cluster: str | None = None,
    encoder: options.Encoder = None,
    json: options.Json = False,
) -> None:
    """Add a folder tree to a library, or bring the library up to date.

    Parameters
    ----------
    folder
        The folder of videos. Leave it out to update every folder that the library has.
    speech
        Transcribe the videos that have no subtitles.
    cluster
        The address of a Dask scheduler, whose workers read the videos.
    """
    report = asdict(whenwhere.index(**options.without_json(locals())))
    counts = report | {"unreadable": len(report["unreadable"]), "skipped": 0}  # Standard error has named the skipped.
    summary = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    print(dumps(report) if json else summary or "No videos found.")


def serve(
    *,
    library: options.Library,
    port: int = 8765,
    host: str = "127.0.0.1",
    token: Annotated[str | None, Parameter(env_var="WHENWHERE_TOKEN")] = None,
    model: options.Model = None,
    encoder: options.Encoder = None,
    detector: options.Detector = None,
) -> None:
    """Search, play, adjust and label a library in the browser.

    Parameters
    ----------
    port
        0 picks a free one.
    host
        The address to listen on. Any but this machine's own needs a token.
    token
        A secret, of 12 characters or more, that visitors must give.
    """
    arguments = dict(locals())
    from whenwhere.web.server import run_server

    run_server(**arguments)


@app.command(name="list")
def list_videos(*, library: options.Library, json: options.Json = False) -> None:
    """Show a library's roots and videos."""
    contents = whenwhere.contents(library)
    if json:
        print(dumps(asdict(contents)))
        return
    show_table(
        ["length", "video", ""],
        [[clock(v.duration, 0), v.video, "" if v.online else "offline"] for v in contents.videos],
    )
    total = clock(sum(video.duration for video in contents.videos), 0)
    print(f"\n{len(contents.videos)} videos, {total} in all, encoded by {contents.encoder}. Roots:")
    for root, online in contents.roots.items():
        print(f"  {root}{'' if online else ' (offline)'}")


@app.command
def remove(path: Path, /, *, library: options.Library) -> None:
    """Take a video, a folder or a root out of a library. The footage itself is untouched."""
    print(f"Removed {whenwhere.remove(path, library)} videos from the library.")


@app.command
def relink(old: Path, new: Path, /, *, library: options.Library) -> None:
    """Say that a root, such as a drive, is now at another path."""
    print(f"Relinked {whenwhere.relink(old, new, library)} videos.")
