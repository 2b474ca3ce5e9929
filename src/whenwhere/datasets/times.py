"""Times as people type them."""

import math
import re

_NUMBER = r"\d+(?:\.\d*)?|\.\d+"
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:\.\d*)?)")
_UNITS = re.compile(rf"(?:({_NUMBER})h)?(?:({_NUMBER})m(?:in)?)?(?:({_NUMBER})(?:s|secs?|seconds?)?)?")


def parse_time(value: object, decimal_comma: bool = False) -> float:
    """Seconds from 75.5, 75,5, 1:15.5, 00:01:15,500 or 1m15s. Raises ValueError, with the cause, otherwise.

    `decimal_comma` says that a comma never groups thousands, as in a file separated by semicolons.
    """
    text = "".join(str(value).lower().split())
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) and not decimal_comma:
        raise ValueError(f"{value!r} may mean {text.replace(',', '.')} or {text.replace(',', '')}. Write one of those")
    if re.fullmatch(r"(\d+[:;]){3}\d+", text):
        raise ValueError(f"{value!r} is a timecode with a frame number. Write seconds, as in 00:01:15.5")
    text = text.replace(",", ".")
    if text and (parts := _CLOCK.fullmatch(text) or _UNITS.fullmatch(text)):
        seconds = sum(float(part or 0) * scale for part, scale in zip(parts.groups(), (3600, 60, 1), strict=True))
    else:
        try:
            seconds = float(text)
        except ValueError:
            seconds = math.nan
    if not math.isfinite(seconds):
        raise ValueError(f"{value!r} is not a time. Write it as 75.5, 1:15.5 or 00:01:15,500")
    return seconds
