"""The commands `demo`, `doctor`, `fetch` and `clear-cache`."""

from dataclasses import asdict
from json import dumps
from pathlib import Path

import whenwhere
from whenwhere.cli import options
from whenwhere.cli.printing import show_answer, show_evaluation, show_table
from whenwhere.core.files import cache_root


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
    before, after = result.source_only["mIoU"], result.evaluation["mIoU"]
    print(f"mIoU is {before:.1f} with the day labels alone, and {after:.1f} once adapted.")
    print(f'\nTry: whenwhere find {result.folder / "film.mp4"} "a cup of coffee"')


def doctor(*, json: options.Json = False) -> None:
    """Report the device, the codecs, the models and the cache."""
    found = whenwhere.doctor()
    if json:
        print(dumps(asdict(found)))
        return
    sizes = "features {features} GB of {cap}, models {models} GB, {free} GB free".format_map(found.cache_gb)
    rows = [
        ["device", f"{found.device}, in {found.precision}"],
        ["codecs", ", ".join(name + " (MISSING)" * (not held) for name, held in found.codecs.items())],
        *(
            [name, "ready" if ready else "not ready: is downloaded or converted when next used"]
            for name, ready in found.models.items()
        ),
        ["cache", f"{found.cache}: {sizes}"],
    ]
    show_table(["versions", ", ".join(" ".join(both) for both in found.versions.items())], rows)


def fetch(*models: str) -> None:
    """Download and convert the models, for use offline.

    Parameters
    ----------
    models
        Names that `doctor` lists. By default, all that the commands use unless told otherwise.
    """
    sizes = whenwhere.fetch(*models)
    show_table(["model", "in the cache"], [[name, f"{size / 1e9:.2f} GB"] for name, size in sizes.items()])
    print(f"To use them on another machine, copy {cache_root() / 'models'} into its cache.")


def clear_cache(*, models: bool = False) -> None:
    """Delete the cached features. Libraries and trained models are untouched.

    Parameters
    ----------
    models
        Also delete the pretrained models, which are downloaded and converted again when next used.
    """
    print(f"Freed {whenwhere.clear_cache(models=models) / 1e6:,.0f} MB.")
