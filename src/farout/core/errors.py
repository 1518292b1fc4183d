"""Errors that are the input's fault. Each message is one line: the cause, then the way out."""

from collections.abc import Iterable
from difflib import get_close_matches


class FaroutError(ValueError):
    """Bad input or settings. The command prints the message and exits with status 2."""


class CannotFit(FaroutError):
    """A method cannot judge these rows. In a grouped table, only that group goes unchecked."""


def unknown(kind: str, name: str, known: Iterable[str]) -> FaroutError:
    """The error for a name that does not exist, with the nearest one that does."""
    folded = {choice.casefold(): choice for choice in known}
    if near := get_close_matches(name.casefold(), folded, n=1):
        return FaroutError(f'no {kind} "{name}"; did you mean "{folded[near[0]]}"?')
    choices = list(folded.values())
    listed = ", ".join(choices[:20]) + (", ..." if len(choices) > 20 else "")
    return FaroutError(f'no {kind} "{name}"; there are: {listed or "none"}')


def missing_extra(extra: str) -> FaroutError:
    """The error for an optional part that is not installed."""
    return FaroutError(
        f'this needs the "{extra}" extra; in the farout folder, run: pip install ".[{extra}]"'
    )
