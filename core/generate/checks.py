"""Checks on what a user asks for, with messages that say what would work."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from numbers import Integral, Real

from core.errors import InputError
from core.limits import MAX_TAKE_MINUTES


def check_range(name: str, value: object, low: float, high: float, whole: bool = False) -> None:
    if not isinstance(value, Integral if whole else Real) or not low <= float(value) <= high:
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{name} must be {kind} from {low:,} to {high:,}, not {value!r}")


def check_choice(kind: str, name: object, choices: Sequence[str]) -> None:
    if name not in choices:
        near = get_close_matches(str(name), choices, 1)
        hint = f"did you mean {near[0]}?" if near else f"choose from {', '.join(choices)}"
        raise InputError(f"there is no {kind} called {name!r}; {hint}")


def check_minutes(minutes: float) -> None:
    if minutes > MAX_TAKE_MINUTES:
        raise InputError(
            f"a take would last longer than {MAX_TAKE_MINUTES} minutes; "
            "ask for fewer bars or a faster tempo"
        )


def parse_bar_range(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,6})\s*(?:[-\u2013]\s*(\d{1,6})\s*)?", text)
    if not match:
        raise InputError(f"{text!r} is not a range of bars: write it like 5-8")
    return int(match[1]), int(match[2] or match[1])


def refuse_unhonoured(asked: Sequence[str]) -> None:
    """`asked` says in words what a request wants that one of the papers' models cannot do."""
    if asked:
        raise InputError(
            f"this model cannot be given {asked[0]}; leave it out, or use the studio model"
        )
