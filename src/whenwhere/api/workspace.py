"""What the server serves: a library, the folders that it may index, and the model that answers."""

import hashlib
import re
import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from platformdirs import user_data_path

from whenwhere.api.arguments import optional_path, path
from whenwhere.api.catalogue import printable
from whenwhere.api.engine import Engine
from whenwhere.api.library import checked_library, index
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath, write_lines
from whenwhere.core.sample import clean_sentence
from whenwhere.store.library import is_library
from whenwhere.store.library_adapted import PREFIX, Adapted, put_adapted, read_adapted
from whenwhere.store.library_labels import read_labels


@dataclass(frozen=True)
class Adaptation:
    verdict: str
    gained: bool
    """Whether the result differs from the starting model."""
    in_use: bool
    model: str
    """Its folder, for `--model`."""


class Workspace:
    def __init__(
        self,
        folders: Sequence[StrPath] = (),
        library: StrPath | None = None,
        model: StrPath | None = None,
        encoder: str | None = None,
        detector: str | None = None,
    ) -> None:
        """Makes the library if there are `folders` and it does not exist. Nothing is indexed until `refresh`."""
        self.folders = [path(folder).resolve() for folder in folders]
        if not library and len(self.folders) != 1:
            raise InputError("Name one folder of videos, or a --library with any number of folders.")
        if not library and is_library(self.folders[0]):
            library, self.folders = self.folders[0], []
        self._home = path(library) if library else _own_library(self.folders[0])
        self._model, self._options = optional_path(model), (encoder, detector)
        encoder = encoder or self._models_encoder()
        for make in [checked_library(folder, self._home, encoder) for folder in self.folders]:
            make()
        self._engine = Engine(self._home, self._model, *self._options)
        self.library, self._changing = self._engine.library, threading.Lock()
        self.unreadable: dict[str, str] = {}
        """The error of each file or folder that the last `refresh` could not read."""
        self._base = str(self._model.resolve()) if self._model else ""
        if (adapted := read_adapted(self.library, self._base)) and adapted.in_use:
            self.use_adapted(True)

    def _models_encoder(self) -> str | None:
        from whenwhere.models.folder import read_card

        return read_card(self._model).encoder if self._model else None

    @property
    def engine(self) -> Engine:
        """The model, having learned the labels as they are now, whoever changed them."""
        with self._changing:
            self._engine.learn(read_labels(self.library))
            return self._engine

    def refresh(self, speech: bool = False) -> str:
        """Bring the library up to date with the folders, and with `speech` transcribe them. Returns a summary."""
        if not self.folders:
            raise InputError(f"`serve` was given no folder to index. Run `whenwhere index --library {self._home}`.")
        counts, unreadable, skipped = Counter[str](), dict[str, str](), Counter[str]()
        for folder in self.folders:
            report = asdict(index(folder, self._home, speech=speech))
            unreadable |= report.pop("unreadable")
            skipped.update(report.pop("skipped").values())
            report["with a new transcript"] = report.pop("transcripts")
            counts.update(report)
        done = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        said = [f"Videos: {done}." if done else "No videos were found."]
        self.unreadable = {printable(file): printable(error) for file, error in unreadable.items()}
        if skipped:
            said.append(f"Skipped as not footage: {', '.join(f'{n} {kind}' for kind, n in skipped.most_common())}.")
        return printable(" ".join(said))

    def adaptation(self) -> Adaptation | None:
        from whenwhere.models.folder import read_card

        if not (adapted := read_adapted(self.library, self._base)):
            return None
        outcome = read_card(adapted.folder).outcome
        gained = any(candidate["kept"] for candidate in outcome["candidates"])
        # Advice on the command's options is of no use in the page.
        verdict = " ".join(said for said in re.split(r"(?<=\.) ", outcome["verdict"]) if "--" not in said)
        return Adaptation(verdict, gained, adapted.in_use, printable(adapted.folder.resolve()))

    def adapt(self, sentences: Sequence[str]) -> Adaptation | None:
        """Adapt the starting model to the library, without reading its labels, and use the result if it gained."""
        from whenwhere.api.train import adapt

        out = Path(tempfile.mkdtemp(prefix=PREFIX, dir=self._home))
        try:
            write_lines(listing := out / "sentences.txt", map(clean_sentence, sentences))
            adapt(self._home, out, sentences=listing if sentences else None, model=self._model)
        except BaseException:
            shutil.rmtree(out)
            raise
        put_adapted(self.library, self._base, Adapted(out, False))
        made = self.adaptation()
        return self.use_adapted(bool(made and made.gained))

    def use_adapted(self, in_use: bool) -> Adaptation | None:
        """Answer with the adapted model, or go back to the starting one."""
        if not (adapted := read_adapted(self.library, self._base)):
            raise InputError("This library has no adapted model. Adapt first.")
        engine = Engine(self._home, adapted.folder if in_use else self._model, *self._options)
        with self._changing:
            self._engine = engine
            put_adapted(self.library, self._base, adapted._replace(in_use=in_use))
        return self.adaptation()


def _own_library(folder: Path) -> Path:
    """Among the user's data: the footage's drive may be read-only, and labels are too precious for a cache."""
    name, digest = re.sub(r"\W+", "-", printable(folder.name))[:40], hashlib.sha256(bytes(folder)).hexdigest()[:12]
    return user_data_path("whenwhere", appauthor=False) / "libraries" / f"{name}-{digest}"
