"""Long work, each piece in a thread of its own, with progress and cancellation."""

import logging
import secrets
import tempfile
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

from whenwhere.api.catalogue import Unavailable, printable
from whenwhere.core.errors import Cancelled, WhenwhereError
from whenwhere.core.progress import progress

log = logging.getLogger(__name__)

Kind = Literal["search", "curve", "boxes", "count", "export", "index", "adapt"]
Work = Callable[[Path], object]
"""Called with a folder for the files that it makes, which lasts as long as the job is remembered."""

_ONE_AT_A_TIME = ("index", "adapt")
_REMEMBERED = 16
"""Of each kind, how many finished jobs keep their results."""
_QUICK_SECONDS = 1
_STOP_SECONDS = 5
"""How long the server's exit waits for cancelled jobs."""
_running = ContextVar("job", default="")


class Step(NamedTuple):
    label: str
    done: int
    total: int


@dataclass(frozen=True)
class JobState:
    id: str
    kind: Kind
    state: Literal["running", "cancelling", "done", "cancelled", "failed"]
    is_long: bool
    """Whether it has run for long enough to be worth a progress bar."""
    steps: list[Step]
    """What it is doing, outermost first."""
    message: str
    """Why it failed, or the summary of one whose result is text."""
    warnings: list[str]


class Job(logging.Handler):
    """It also handles log records, to keep the warnings of its own work, on whichever thread."""

    def __init__(self, kind: Kind, work: Work) -> None:
        super().__init__(logging.WARNING)
        self.id, self.kind = secrets.token_hex(8), kind
        self.cancel, self.finished = threading.Event(), threading.Event()
        self._began, self._steps, self._warnings = time.monotonic(), list[Step](), dict[str, None]()
        self._result: object = None
        self._error: Exception | None = None
        self.scratch = tempfile.TemporaryDirectory(prefix="whenwhere-", ignore_cleanup_errors=True)
        threading.Thread(target=self._run, args=[work], daemon=True).start()

    def _run(self, work: Work) -> None:
        _running.set(self.id)
        (package := logging.getLogger("whenwhere")).addHandler(self)
        try:
            with progress(self._advance, self.cancel):
                self._result = work(Path(self.scratch.name))
        except (WhenwhereError, OSError) as error:
            self._error = error
        except Exception as error:
            log.exception("The %s failed.", self.kind)
            self._error = WhenwhereError(f"The {self.kind} failed ({type(error).__name__}). The terminal has details.")
        finally:
            package.removeHandler(self)
            self.finished.set()

    def emit(self, record: logging.LogRecord) -> None:
        if _running.get() == self.id and record.levelno == logging.WARNING:
            self._warnings[printable(record.getMessage())] = None

    def _advance(self, label: str, done: int, total: int) -> None:
        step = Step(printable(label), done, total)
        outer = takewhile(lambda other: other.label != step.label, self._steps)
        self._steps = [*outer, *[step] * (done < total)]

    def result(self) -> object:
        """Waits for it, and raises what the work raised."""
        self.finished.wait()
        if self._error:
            raise self._error
        return self._result

    def state(self) -> JobState:
        about = time.monotonic() - self._began > _QUICK_SECONDS, self._steps
        if not self.finished.is_set():
            return JobState(self.id, self.kind, "cancelling" if self.cancel.is_set() else "running", *about, "", [])
        message = printable(str(self._error)) if self._error else self._result if isinstance(self._result, str) else ""
        if isinstance(self._error, Cancelled):
            return JobState(self.id, self.kind, "cancelled", *about, message, [])
        return JobState(self.id, self.kind, "failed" if self._error else "done", *about, message, [*self._warnings])


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()

    def start(self, kind: Kind, work: Work) -> Job:
        """A new job, or the running one of a kind that runs one at a time."""
        with self._lock:
            alike = [job for job in self._jobs.values() if job.kind == kind]
            if kind in _ONE_AT_A_TIME and alike and not alike[-1].finished.is_set():
                return alike[-1]
            for old in [job for job in alike if job.finished.is_set()][:-_REMEMBERED]:
                self._jobs.pop(old.id).scratch.cleanup()
            job = Job(kind, work)
            self._jobs[job.id] = job
            return job

    def get(self, id: str) -> Job:
        if job := self._jobs.get(id):
            return job
        raise Unavailable("The server no longer has that result. Ask again.")

    def states(self) -> list[JobState]:
        """Those that are running, and the latest of each kind that runs one at a time."""
        with self._lock:
            jobs = [*self._jobs.values()]
        latest = {job.kind: job for job in jobs if job.kind in _ONE_AT_A_TIME}
        return [job.state() for job in jobs if not job.finished.is_set() or latest.get(job.kind) is job]

    def stop(self) -> None:
        for job in (jobs := [*self._jobs.values()]):
            job.cancel.set()
        deadline = time.monotonic() + _STOP_SECONDS
        for job in jobs:
            job.finished.wait(max(0, deadline - time.monotonic()))
            job.scratch.cleanup()
