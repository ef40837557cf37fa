"""Show a record's fields as the keywords of the function that passes them on to it."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def with_keywords_of(settings: type) -> Callable[[Function], Function]:
    """Spell out a function's `**settings`, for `help`, for completion in a notebook and for the manual."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        positional = [each for each in own if each.kind is not each.KEYWORD_ONLY]
        fields = inspect.signature(settings).parameters.values()
        passed_on = [field for field in fields if field.name not in signature.parameters]
        parameters = [*positional, *passed_on, *own[len(positional) :]]
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return function

    return decorate
