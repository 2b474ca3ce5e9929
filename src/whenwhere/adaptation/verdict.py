"""What a run kept and why, in plain words."""

from whenwhere.training.checkpoint import Progress
from whenwhere.training.protocol import Run, Trial


def verdict(run: Run, progress: Progress) -> str:
    kept = [trial for trial in run.trials if trial.kept]
    sentences = [f"Kept the {trial.name}: {_evidence(trial)}." for trial in kept]
    if run.settings.fallback and not kept:
        best = max((trial for trial in run.trials if trial.rows), key=lambda trial: trial.gain, default=None)
        reason = (
            f"The best candidate was the {best.name}: {_evidence(best)}, which is not enough."
            if best
            else "There was too little to judge by."
        )
        advice = "More footage, its own sentences, or a few --labels would help. --no-fallback keeps the result anyway."
        return f"Kept the starting model, since there is no evidence of a gain. {reason} {advice}"
    if not run.settings.fallback and progress.epoch:
        strength = f", at {progress.kept_strength:.0%} strength" * (progress.kept_strength < 1)
        network = f"Kept the network of epoch {progress.kept_epoch} of {progress.epoch}{strength}."
        sentences.insert(0, network if progress.kept_epoch else "No epoch beat the starting network on validation.")
    if run.adapts and not run.settings.fallback:
        sentences.append("The fallback was off, so this may be worse on the target than the starting model.")
    elif run.adapts and not any(trial.labelled for trial in kept):
        sentences.append("So adapting helped, as far as can be told without labels.")
    return " ".join(sentences) or "Nothing was trained."


def _evidence(trial: Trial) -> str:
    if trial.labelled:
        change = f"overlap with the labels changed by {100 * trial.gain:+.1f} ± {100 * trial.error:.1f} points"
    else:
        change = f"its label-free score changed by {trial.gain:+.3f} ± {trial.error:.3f}"
    return f"on {trial.rows} held-out rows, {change}"
