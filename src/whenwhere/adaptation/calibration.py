"""Fitting a query adapter to a domain with no labels. This is ours."""

from collections import Counter

from pydantic import NonNegativeFloat

from whenwhere.adaptation._regression import Mix, add_adapter
from whenwhere.core.settings import Settings
from whenwhere.training.moment_correction_task import CorrectionTask
from whenwhere.training.protocol import Run, Technique
from whenwhere.training.selection import FOLDS, Candidate


class Calibration(Technique):
    """Learns from the target's pairs or, if it has none, from the recurring ones that the prior mines."""

    name, tasks, needs, trains = "calibration", ("moment",), ("prior",), False

    class Options(Settings):
        video: NonNegativeFloat = 0.3
        moment: NonNegativeFloat = 0.3
        place: NonNegativeFloat = 1.0
        """Weights of the video's and the moment's mean embeddings, and of the position prior.

        Mined pairs teach only `moment`: the others would learn the biases of the mining.
        """

    def end_run(self, run: Run[CorrectionTask]) -> Candidate | None:
        if run.task.model.events:  # It has learned the same from the same pairs.
            return None
        mix = Mix(self.options.video * run.paired, self.options.moment, self.options.place * run.paired)
        # A sentence that was mined once or twice only gets back what the prior guessed, and the score is fooled.
        counts = Counter(example.phrase.text for example in run.pairs)
        examples = [example for example in run.pairs if run.paired or counts[example.phrase.text] >= FOLDS]
        return add_adapter("calibration", run.task, examples, mix, always=not run.settings.fallback)
