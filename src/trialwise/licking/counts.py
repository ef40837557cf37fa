"""Check the arguments that the simulators share."""

from numbers import Integral

from trialwise.errors import InputError


def check_whole(least: int, **values: object) -> None:
    """Raise unless each value is a whole number, `least` or more."""
    for name, value in values.items():
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(f"{name} must be a whole number, {least} or more, but it is {value!r}.")
