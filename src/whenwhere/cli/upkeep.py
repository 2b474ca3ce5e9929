"""The commands that show and look after an installation."""

from pathlib import Path

import whenwhere
from whenwhere.cli.printing import show_answer, show_evaluation


def demo(*, out: Path = Path("whenwhere-demo")) -> None:
    """Answer sentences about sample footage, then train, adapt and evaluate.

    Parameters
    ----------
    out
        The folder for the sample films and models.
    """
    result = whenwhere.demo(out)
    for answer in result.answers:
        print(f'\n"{answer.query}"')
        show_answer(answer, as_json=False)
    print(f"Watch that box in {result.folder / 'tube.mp4'}.")
    print("\nTrained on day films, adapted to night films, and scored on other night films:")
    show_evaluation(result.evaluation, as_json=False)
    print(f'\nTry: whenwhere find {result.folder / "film.mp4"} "a cup of coffee"')
