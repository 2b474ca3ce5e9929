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

app = App(name="library", help="List, trim and relink a library, and see its labels.")
Ids = Annotated[tuple[int, ...], Parameter(consume_multiple=True)]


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
    *folders: Path,
    library: Annotated[
        Path | None, Parameter(help="The library's folder. By default, one among your own data.")
    ] = None,
    browser: Annotated[bool | None, Parameter(negative="--no-browser")] = None,
    port: int = 8765,
    host: str = "127.0.0.1",
    token: Annotated[str | None, Parameter(env_var="WHENWHERE_TOKEN")] = None,
    model: options.Model = None,
    encoder: options.Encoder = None,
    detector: options.Detector = None,
) -> None:
    """Search, play, label, count and export in the browser.

    Parameters
    ----------
    folders
        Folders of videos, to index in the background. Leave them out to serve a library as it is.
    browser
        Open the page. By default it opens when a folder is named.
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
def labels(
    *,
    library: options.Library,
    right: Ids = (),
    wrong: Ids = (),
    remove: Ids = (),
    json: options.Json = False,
) -> None:
    """Show, change or remove the labels that were given in the page.

    Parameters
    ----------
    right
        The ids of labels to mark as right.
    wrong
        The ids of labels to mark as wrong.
    remove
        The ids of labels to remove.
    """
    given = whenwhere.labels(library, right=right, wrong=wrong, remove=remove)
    if json:
        print(dumps({"labels": [asdict(label) for label in given]}))
    elif given:
        rows = [
            [str(s.id), "wrong" if s.absent else "right", clock(s.start), clock(s.end), s.query, s.video] for s in given
        ]
        show_table(["id", "verdict", "start", "end", "sentence", "video"], rows)
    else:
        print("The library has no labels. Give some with `whenwhere serve`.")


@app.command
def remove(path: Path, /, *, library: options.Library) -> None:
    """Take a video, a folder or a root out of a library. The footage itself is untouched."""
    print(f"Removed {whenwhere.remove(path, library)} videos from the library.")


@app.command
def relink(old: Path, new: Path, /, *, library: options.Library) -> None:
    """Say that a root, such as a drive, is now at another path."""
    print(f"Relinked {whenwhere.relink(old, new, library)} videos.")
