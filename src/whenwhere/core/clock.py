"""Times, for people."""


def clock(seconds: float, decimals: int = 1, full: bool = False) -> str:
    """A time as a player shows it: 1:15.5, or 2:01:15.5 past the hour. `full` gives 00:01:15.5."""
    minutes, rest = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    lead = f"{hours:0{1 + full}}:{minutes:02}" if hours or full else f"{minutes}"
    return f"{lead}:{rest:0{2 + bool(decimals) + decimals}.{decimals}f}"
