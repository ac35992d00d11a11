"""Two MPI ranks against one, and what more ranks would send and gain."""

import math
from dataclasses import dataclass

from harness import PATHSUM, print_table, timed
from rings import BETA, DOUBLE, SINGLE, formula

LAUNCH = PATHSUM.with_name("launch")
TRAFFIC = PATHSUM.parent / "benchmarks/traffic"
DOUBLE_WELLS = formula(16, *DOUBLE)
RINGS = {"single wells": formula(16, *SINGLE), "double wells": DOUBLE_WELLS}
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


def thermo(ring: str, tolerance: float) -> list[object]:
    problem = ["--potential", ring, "--beta", BETA, "--tolerance", tolerance]
    return [PATHSUM, "thermo", *problem, "--threads", 1, "--json"]


def tolerance_for(ring: str, seconds: float) -> float:
    """One at which a single rank takes at least this long."""
    tolerance = 0.0003
    while (taken := timed(*thermo(ring, tolerance)).wall) < seconds:
        tolerance = float(f"{tolerance * max(0.9 * math.sqrt(taken / seconds), 0.4):.2g}")
    return tolerance


def speed_up(name: str, tolerance: float) -> list[object]:
    command = thermo(RINGS[name], tolerance)
    rounds = [[timed(LAUNCH, ranks, *command) for ranks in (1, 2)] for _ in range(3)]
    one, two = (min(runs, key=lambda run: run.wall) for runs in zip(*rounds, strict=True))
    if one.output["results"][0]["log_z"] != two.output["results"][0]["log_z"]:
        raise RuntimeError("Two ranks give other digits than one")
    return [name, tolerance, one.wall, two.wall, one.wall / two.wall]


def tables() -> None:
    if not LAUNCH.exists():
        print("\nMPI was not found, so ranks are not measured.")
        return
    tolerances = {name: tolerance_for(ring, 10.0) for name, ring in RINGS.items()}
    print_table(
        "ln Z of rings of 16, one thread a rank, launch included, the best of three runs",
        ["ring", "tolerance", "one rank, s", "two, s", "speed-up"],
        (speed_up(*case) for case in tolerances.items()),
    )

    command = (TRAFFIC, DOUBLE_WELLS, BETA, tolerances["double wells"])
    runs = {ranks: timed(LAUNCH, ranks, *command).output for ranks in RANK_COUNTS}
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
