"""One line of the doctor's answer."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from handwatch.errors import UserError, os_error_text


class Finding(NamedTuple):
    part: str
    ok: bool
    text: str  # if it is broken: what is wrong, then the cure


def attempt(part: str, check: Callable[[], str]) -> Finding:
    """`check` returns what it found, or raises UserError."""
    try:
        return Finding(part, True, check())
    except UserError as error:
        return Finding(part, False, str(error))
    except OSError as error:
        return Finding(part, False, os_error_text(error))


def summed_up(part: str, problems: Sequence[str], otherwise: str) -> list[Finding]:
    return [Finding(part, False, problem) for problem in problems] or [Finding(part, True, otherwise)]
