"""Tables, read as the command line reads them."""

import warnings
from collections.abc import Sequence

from . import _core
from ._arrays import Array, FilePath, path_bytes
from ._errors import InputError, PathsumWarning


def read_table(path: FilePath, columns: Sequence[str | int] | str) -> Array:
    """The columns of a CSV or similar file, chosen by name or by number from 1, as (rows, columns)."""
    names = columns.split(",") if isinstance(columns, str) else [str(column) for column in columns]
    if not names:
        raise InputError("Name at least one column.")
    numbers, skipped = _core.read_table(path_bytes(path), names)
    if skipped:
        warnings.warn(skipped, PathsumWarning, stacklevel=2)
    return numbers.reshape(-1, len(names))
