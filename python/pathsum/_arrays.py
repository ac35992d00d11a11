"""From what users pass to the contiguous arrays of doubles that the library takes."""

import os
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError

Array: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = NDArray[np.float64] | NDArray[np.complex128]
FilePath: TypeAlias = str | os.PathLike[str]


def real_array(name: str, values: ArrayLike) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "fiub":  # NumPy would drop an imaginary part, and turn None into NaN
        try:
            array = np.array([float(item) for item in array.ravel().tolist()]).reshape(array.shape)
        except (TypeError, ValueError):
            raise InputError(f"{name} must be real numbers, not {values!r:.60}.") from None
    return np.asarray(array, dtype=np.float64, order="C")


def real_list(name: str, values: ArrayLike) -> Array:
    array = real_array(name, values)
    if array.ndim > 1:
        raise InputError(f"{name} must be a number or a list of numbers, not of shape {array.shape}.")
    return array.reshape(-1)


def intervals(name: str, bounds: ArrayLike) -> list[dict[str, float]]:
    array = real_array(name, bounds)
    if array.ndim not in (1, 2) or array.shape[-1] != 2:
        raise InputError(f"{name} must be (low, high) or a list of such pairs, not {bounds!r:.60}.")
    return [{"low": low, "high": high} for low, high in array.reshape(-1, 2).tolist()]


def interval(name: str, bounds: ArrayLike) -> dict[str, float]:
    if np.shape(bounds) != (2,):
        raise InputError(f"{name} must be (low, high), not {bounds!r:.60}.")
    return intervals(name, bounds)[0]


def path_bytes(path: FilePath) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise InputError("A file name can't hold a null byte.")
    return encoded


def _expanded(array: Array, shape: tuple[int, ...]) -> Array:
    if array.shape == shape:
        return array
    full = np.empty(shape)  # several times faster than np.broadcast_to on small arrays
    full[...] = array
    return full


def broadcast_points(
    x_from: ArrayLike, x_to: ArrayLike, time: ArrayLike, dimensions: int
) -> tuple[Array, Array, Array]:
    """In several dimensions the last axis of the end points is the coordinate; `time` has no such axis."""
    start, end, times = real_array("x_from", x_from), real_array("x_to", x_to), real_array("time", time)
    try:
        if dimensions == 1:
            shape = full = np.broadcast(start, end, times).shape
        else:
            shape = np.broadcast(start, end, times[..., None]).shape[:-1]
            full = (*shape, dimensions)
        return _expanded(start, full), _expanded(end, full), _expanded(times, shape)
    except ValueError:
        raise InputError(
            f"x_from, x_to and time have shapes {start.shape}, {end.shape} and {times.shape}, which do not "
            f"broadcast to points with {dimensions} coordinate(s)."
        ) from None
