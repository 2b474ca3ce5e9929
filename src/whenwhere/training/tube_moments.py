"""The run that teaches a tube model its moments, before the run that teaches its tubes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from whenwhere.models.folder import read_weights, write_model
from whenwhere.training.job import Job, Plan
from whenwhere.training.recipe import Recipe


@contextmanager
def moments_job(job: Job, plan: Plan) -> Iterator[Job | None]:
    """The same job for the default moment preset, in `OUT/moments`. None if the moments are to stay as they are."""
    has_prior = plan.task == "tube" and plan.recipe.network.get("prior", True)
    is_asked = not job.target.videos or any(kind.adapts_moments for kind in plan.techniques)
    if not (has_prior and is_asked and plan.settings.epochs):
        yield None
        return
    recipe = Recipe(training={"seed": plan.settings.seed}, adapting={"fallback": plan.settings.fallback})
    encoder = job.encoder or (plan.start.encoder if plan.start else None)
    inner = replace(job, out=job.out / "moments", recipe=recipe, task="moment", preset=None, encoder=encoder)
    with TemporaryDirectory() as folder:
        if held := plan.start.moments if plan.start else None:
            assert job.start
            write_model(Path(folder), held, read_weights(job.start, held))
        yield replace(inner, start=Path(folder) if held else None, plugin=None)
