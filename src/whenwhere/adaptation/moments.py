"""Adapting the moments of a tube model. This is ours: STCAT has no such stage."""

from whenwhere.training.protocol import Technique


class Moments(Technique):
    """A tube is sought inside its moment, so no correction of the tube can mend the choice of a wrong shot."""

    name, tasks, needs, trains = "moments", ("tube",), ("prior",), False
    starts_trained, adapts_moments = True, True
