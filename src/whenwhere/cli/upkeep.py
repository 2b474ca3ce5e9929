"""The commands that show and look after an installation."""

from pathlib import Path


def demo(*, out: Path = Path("whenwhere-demo")) -> None:
    """Answer sentences about sample footage, then train, adapt and evaluate."""
