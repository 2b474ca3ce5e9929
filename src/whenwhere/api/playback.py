"""A library's videos as a browser needs them."""

import io

from whenwhere.core.results import Moment
from whenwhere.reports.sheets import stills
from whenwhere.store.library import Entry as Entry
from whenwhere.store.library_labels import add_label as add_label
from whenwhere.video.reader import open_video as open_video


def thumbnail(entry: Entry, moment: Moment) -> bytes:
    """A small JPEG from the middle of the moment."""
    stills(open_video(entry.path), moment, 1)[0].save(picture := io.BytesIO(), "JPEG")
    return picture.getvalue()
