"""The errors that users are meant to read."""


class WhenwhereError(Exception):
    """Work could not go on. The message says why and what to do."""


class InputError(WhenwhereError, ValueError):
    """Bad input. The message names the file, the row and the remedy."""


class Cancelled(WhenwhereError):
    """The caller stopped the work. What it had finished is kept."""
