"""The package's exceptions and its one warning class."""

from collections.abc import Iterable
from difflib import get_close_matches


class ShiftgaugeError(Exception):
    """Base class of every error that shiftgauge raises on purpose."""


class InputError(ShiftgaugeError, ValueError):
    """The data or an option cannot be used. The message names the cause and the remedy."""


class ShiftgaugeWarning(UserWarning):
    """The call went on, but something about the data weakens its result."""


def did_you_mean(word: object, choices: Iterable[object]) -> str:
    """A sentence offering the nearest choice, with a leading space, or nothing if none is near."""
    by_folded = {str(choice).casefold(): choice for choice in choices}
    nearest = get_close_matches(str(word).casefold(), by_folded, n=1)
    return f" Did you mean {str(by_folded[nearest[0]])!r}?" if nearest else ""


def require_choice(option: str, value: object, choices: Iterable[str]) -> None:
    """Refuse an option's value unless it is one of the choices."""
    choices = list(choices)
    if value not in choices:
        raise InputError(
            f"Unknown {option} {value!r}.{did_you_mean(value, choices)} Choose from: {', '.join(choices)}."
        )
