"""The model that was adapted to a library from the page. It is kept in the library, one for each starting model."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

from whenwhere.store.library import Library

PREFIX = "adapted-"
"""Of the names of the models' folders. No other folder is ever deleted, whatever the catalogue says."""


class Adapted(NamedTuple):
    folder: Path
    in_use: bool


def read_adapted(library: Library, base: str) -> Adapted | None:
    rows = library.select(3, "SELECT folder, in_use FROM adapted WHERE base = ?", base)
    found = [
        Adapted(library.folder / name, bool(in_use)) for name, in_use in rows if re.fullmatch(rf"{PREFIX}\w+", name)
    ]
    return next((adapted for adapted in found if adapted.folder.is_dir()), None)


def put_adapted(library: Library, base: str, adapted: Adapted) -> None:
    """Record a model whose folder lies in the library's, and delete the one that it replaces."""
    library.upgrade()
    earlier = read_adapted(library, base)
    with library.database() as database:
        database.execute("REPLACE INTO adapted VALUES (?, ?, ?)", (base, adapted.folder.name, adapted.in_use))
    if earlier and earlier.folder != adapted.folder:
        shutil.rmtree(earlier.folder)
