"""First come, first served."""

from waitlens.replay.policy import Policy


class FirstComeFirstServed(Policy):
    """With no tier and no score, the engine's own tie-break is the order of submission."""

    chosen_by = ("order", "fifo")
