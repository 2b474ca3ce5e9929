"""Times, for people."""


def clock(seconds: float, decimals: int = 1) -> str:
    """A time as a player shows it: 1:15.5, or 2:01:15.5 past the hour."""
    minutes, rest = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    return (f"{hours}:{minutes:02}" if hours else f"{minutes}") + f":{rest:0{3 + decimals}.{decimals}f}"
