"""The options that runs share, and the progress bar."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, TypeAlias, TypedDict

OneMethod: TypeAlias = Literal["auto", "grid", "expansion", "generator"]
Method: TypeAlias = OneMethod | Literal["all"]


class BasicOptions(TypedDict, total=False):
    """The options of every run, fits included."""

    seed: int
    threads: int | None
    max_seconds: float | None
    progress: bool | Callable[[str, float], object] | None


class RunOptions(BasicOptions, total=False):
    """Keywords of `kernel`, `thermo`, `ground`, `paths` and `train`, named as on the command line.

    tolerance: the wanted error of log_kernel, log_z or the ground-state energy.
    seed: the same seed gives the same digits on any number of threads.
    threads: how many cores to use; all by default.
    max_seconds: stop then, with an unreliable result.
    progress: True or False for a bar, or a function of stage and fraction. By default a run that takes
        over a second shows a bar in a terminal or notebook.
    device: "cuda" makes the generator draw its paths on a GPU.
    slices, network, components, latent: the generator's settings.
    recipe, neurons: the expansion's settings.
    keeps_sample_paths: the generator's results carry a few paths, which `to_html` draws.
    """

    tolerance: float | None
    device: Literal["cpu", "cuda"]
    slices: int | None
    network: Literal["auto", "gaussian", "mlp", "lstm", "feynmann"]
    components: int | None
    latent: int
    recipe: Literal["default", "paper"]
    neurons: int | None
    keeps_sample_paths: bool


class _Bar:
    WIDTH = 30

    def __init__(self, delay: float) -> None:
        self.start = time.monotonic() + delay
        self.length = 0

    def __call__(self, stage: str, fraction: float) -> None:
        if time.monotonic() >= self.start:
            line = f"[{'#' * int(fraction * self.WIDTH):.<{self.WIDTH}}] {fraction:4.0%} {stage}"
            self.length = max(self.length, len(line))
            print("\r" + line.ljust(self.length), end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self.length:
            print("\r" + " " * self.length + "\r", end="", file=sys.stderr, flush=True)


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def running(options: Mapping[str, Any], known: type = RunOptions, **own: Any) -> Iterator[dict[str, Any]]:
    """The user's options and a command's `own`, as the compiled module takes them."""
    for name in options.keys() - known.__annotations__.keys():
        raise TypeError(f"There is no option {name!r} here; there are {', '.join(known.__annotations__)}.")
    progress = options.get("progress")
    if callable(progress):
        yield {**options, **own}
        return
    bar = _Bar(delay=0.0 if progress else 1.0)
    is_shown = _is_watched() if progress is None else progress
    try:
        yield {**options, **own, "progress": bar if is_shown else None}
    finally:
        bar.clear()
