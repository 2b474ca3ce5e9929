"""The requests that read and change a library's lists: its videos, labels and kept moments."""

import secrets
from collections import OrderedDict

from fastapi import APIRouter

from whenwhere.api import selections
from whenwhere.api.catalogue import Catalogue, Listing, Unavailable
from whenwhere.api.workspace import Workspace
from whenwhere.web import messages

_UNDOABLE = 200
"""How many of the latest changes can be taken back."""


def list_routes(workspace: Workspace) -> APIRouter:
    routes, library, undos = APIRouter(), workspace.library, OrderedDict[str, selections.Undo]()

    def remembered(undo: selections.Undo) -> str:
        undos[key := secrets.token_hex(8)] = undo
        if len(undos) > _UNDOABLE:
            undos.popitem(last=False)
        return key

    def labelled(undo: selections.Undo) -> messages.Labelled:
        return messages.Labelled(undo=remembered(undo), labels=len(selections.labels(library)))

    @routes.get("/library")
    def list_library() -> Listing:
        return Catalogue(library).listing()

    @routes.get("/labels")
    def list_labels() -> list[selections.Item]:
        return selections.labels(library)

    @routes.post("/labels")
    def label(given: messages.Label) -> messages.Labelled:
        """Save a label, in place of any that it contradicts. `wrong` says that the sentence is absent from the span."""
        return labelled(selections.add_label(library, given.chosen(), given.verdict == "wrong"))

    @routes.patch("/labels/{id}")
    def change_label(id: messages.Number, given: messages.Verdict) -> messages.Labelled:
        return labelled(selections.relabel(library, {id: given.verdict == "wrong"}))

    @routes.delete("/labels/{id}")
    def remove_label(id: messages.Number) -> messages.Labelled:
        return labelled(selections.relabel(library, {id: None}))

    @routes.get("/kept")
    def list_kept() -> list[selections.Item]:
        return selections.kept(library)

    @routes.post("/kept")
    def keep(given: messages.Selection) -> int:
        """Returns the kept moment's id."""
        return selections.keep(library, given.chosen())

    @routes.patch("/kept/{id}")
    def change_kept(id: messages.Number, given: messages.Stretch | messages.Place) -> None:
        """Trim a kept moment, or move it in the list."""
        if isinstance(given, messages.Place):
            selections.move_kept(library, id, given.index)
        else:
            selections.trim_kept(library, id, given.start, given.end)

    @routes.delete("/kept/{id}")
    def drop_kept(id: messages.Number) -> messages.Undoable:
        return messages.Undoable(undo=remembered(selections.drop_kept(library, id)))

    @routes.post("/undo/{key}")
    def undo(key: str) -> None:
        if not (change := undos.pop(key, None)):
            raise Unavailable("That change can no longer be undone.")
        change()

    return routes
