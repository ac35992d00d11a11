"""What can go wrong."""

import re
from typing import Any


class InputError(ValueError):
    """Bad input, or a quantity that does not exist. The message names the cause."""


class UnreliableError(RuntimeError):
    """The tolerance was missed or the error bar can't be trusted.

    `result` is what the call would have returned; pass `check=False` to have it returned instead.
    """

    def __init__(self, message: str, result: Any) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.result)


class PathsumWarning(UserWarning):
    """A remark on a result that is still good, such as that it is a metastable well's."""


def in_python_terms(message: str) -> str:
    """The library names a setting as the command line does: --max-seconds for max_seconds."""

    def keyword(option: re.Match[str]) -> str:
        return "`parameters`" if option[1] == "set" else f"`{option[1].replace('-', '_')}`"

    return re.sub(r"(?<![^\s(])--([a-z][a-z-]{2,})", keyword, message)


def input_error(message: str) -> InputError:
    """What the compiled module raises for the library's InputError."""
    return InputError(in_python_terms(message))
