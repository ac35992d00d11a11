"""Two MPI ranks against one, and what more ranks would send and gain."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from harness import PATHSUM, print_table, timed

LAUNCH = PATHSUM.with_name("launch")
TRAFFIC = PATHSUM.parent / "benchmarks/traffic"
RING = "sum(k, 1, 16, 0.25*x[k]^4 - 0.75*x[k]^2 + 0.25*(x[mod(k, 16) + 1] - x[k])^2)"
BETA = 4
RANK_COUNTS = (1, 2, 8, 32)


@dataclass
class Network:
    latency: float
    bytes_per_second: float

    def seconds(self, stage: dict[str, float], ranks: int) -> float:
        """An all-gather takes log2(ranks) hops, and every rank receives what the others send."""
        hops = stage.get("collectives", 0) * math.log2(ranks)
        return hops * self.latency + stage.get("bytes", 0) * (1 - 1 / ranks) / self.bytes_per_second


NETWORKS = {"100 Gbit/s, 2 µs": Network(2e-6, 12.5e9), "1 Gbit/s, 50 µs": Network(50e-6, 125e6)}


def thermo(tolerance: float) -> list[object]:
    return [
        PATHSUM,
        "thermo",
        "--potential",
        RING,
        "--beta",
        BETA,
        "--tolerance",
        tolerance,
        "--threads",
        1,
        "--json",
    ]


def tolerance_for(seconds: float) -> float:
    """One at which a single rank takes at least this long."""
    tolerance = 0.001
    while (taken := timed(*thermo(tolerance)).wall) < seconds:
        tolerance = float(f"{tolerance * max(0.9 * math.sqrt(taken / seconds), 0.4):.2g}")
    return tolerance


def speed_up(tolerance: float) -> Iterator[list[object]]:
    runs = {ranks: timed(LAUNCH, ranks, *thermo(tolerance)) for ranks in (1, 2)}
    for ranks, run in runs.items():
        log_z = run.output["results"][0]["log_z"]
        if log_z != runs[1].output["results"][0]["log_z"]:
            raise RuntimeError(f"{ranks} ranks give other digits than one")
        yield [ranks, run.wall, runs[1].wall / run.wall, repr(log_z["value"])]


def tables() -> None:
    if not LAUNCH.exists():
        print("\nMPI was not found, so ranks are not measured.")
        return
    tolerance = tolerance_for(10.0)
    title = f"ln Z of the double-well ring of 16 to {tolerance}, one thread a rank, with the launch"
    print_table(title, ["ranks", "wall, s", "speed-up", "ln Z"], speed_up(tolerance))

    runs = {ranks: timed(LAUNCH, ranks, TRAFFIC, RING, BETA, tolerance).output for ranks in RANK_COUNTS}
    print_table(
        "Traffic per step of training and per round of sampling; every rank receives these bytes",
        ["stage", "ranks", "steps", "collectives", "kB", "critical path, ms"],
        (
            [
                name,
                ranks,
                round(steps),
                stage["collectives"] / steps,
                round(stage["bytes"] / steps / 1e3),
                1e3 * stage["seconds"] / steps,
            ]
            for name in ("training", "sampling")
            for ranks in RANK_COUNTS[1:]
            for stage in [runs[ranks][name]]
            for steps in [stage["steps"]]
        ),
    )

    def seconds(ranks: int, network: Network) -> float:
        return sum(stage["seconds"] + network.seconds(stage, ranks) for stage in runs[ranks].values())

    networks = {"free network": Network(0.0, math.inf), **NETWORKS}
    print_table(
        "Speed-up with a core for each rank, from the measured critical path and traffic",
        ["ranks", *networks],
        (
            [ranks, *(seconds(1, net) / seconds(ranks, net) for net in networks.values())]
            for ranks in RANK_COUNTS[1:]
        ),
    )
