"""The generator's networks on two kernels and a ring."""

from collections.abc import Iterator

from harness import pathsum, print_table
from rings import DOUBLE, formula

WELL = ["--potential", "0.05*x^4 - x^2", "--time", 3]
CASES = {
    "tunnelling": ["kernel", *WELL, "--from", -3, "--to", 3],
    "two routes": ["kernel", *WELL, "--from", 0, "--to", 0],
    "ring of 4": ["thermo", "--potential", formula(4, *DOUBLE), "--beta", 4],
}


def rows() -> Iterator[list[object]]:
    for network in ("gaussian", "auto", "mlp", "lstm", "feynmann"):
        options = ["--method", "generator", "--network", network, "--tolerance", 0.002]
        runs = [pathsum(*question, *options) for question in CASES.values()]
        yield [network, *(f"{run.output['effective_fraction']:.2f}, {run.cpu:.2f} s" for run in runs)]


def tables() -> None:
    print_table("Effective fraction and CPU seconds to 0.002", ["network", *CASES], rows())
