"""Reproduces the results of Balassa, "On the solution of Euclidean path integrals with neural networks".

    python examples/expansion/paper.py neurons        the error against the number of neurons
    python examples/expansion/paper.py double-well    the ground state's density at masses 1 and 0.5
    python examples/expansion/paper.py complex        the oscillator with a complex frequency

Each prints a Markdown table, with the grid as the reference. It needs only the standard library, and
takes pathsum from the PATH or else from build/release.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

PATHSUM = shutil.which("pathsum") or Path(__file__).resolve().parents[2] / "build" / "release" / "pathsum"
DOUBLE_WELL = "0.05*x^4 - x^2"
COMPLEX_OSCILLATOR = "0.5*(0.25 + 0.0625*i)*x^2"


def pathsum(folder, *arguments):
    command = [PATHSUM, *map(str, arguments), "--json", "--quiet"]
    done = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
    return json.loads(done.stdout)["results"]


def train(folder, potential, reach, times, neurons=50):
    box = [f"--range=-{reach}:{reach}", "--time", times]
    recipe = ["--method", "expansion", "--recipe", "paper", "--neurons", neurons]
    return pathsum(folder, "train", "--potential", potential, *box, *recipe, "--save", "model.json")[0]


def diagonal(folder, potential, positions, time, mass=1):
    """K(x, x; time) from the saved model, its error bars, and the grid's values."""
    Path(folder, "points.csv").write_text("from,to,time\n" + "".join(f"{x},{x},{time}\n" for x in positions))
    question = ["kernel", "--points", "points.csv", "--mass", mass]
    found = [result["kernel"] for result in pathsum(folder, *question, "--model", "model.json")]
    exact = [
        result["kernel"]
        for result in pathsum(folder, *question, "--potential", potential, "--method", "grid")
    ]
    return [number(k) for k in found], [k["error"] for k in found], [number(k) for k in exact]


def number(estimate):
    return complex(estimate["value"], estimate["imag"]) if "imag" in estimate else estimate["value"]


def largest_error(found, exact):
    return max(abs(a - b) for a, b in zip(found, exact, strict=True)) / max(map(abs, exact))


def print_errors(result):
    validation = result["validation_error"]["value"]
    print(f"E_rel {result['relative_sum_error']:.2%}, validation error {validation:.2%}")


def neurons(folder):
    print("| Neurons | E_rel | Validation error | Largest error on the diagonal |\n|---|---|---|---|")
    for count in (1, 5, 10, 50):
        result = train(folder, DOUBLE_WELL, 6, "0.5:0.5", count)
        found, _, exact = diagonal(folder, DOUBLE_WELL, [n / 5 for n in range(-25, 26)], 0.5)
        errors = (
            result["relative_sum_error"],
            result["validation_error"]["value"],
            largest_error(found, exact),
        )
        print(f"| {count} | " + " | ".join(f"{error:.2%}" for error in errors) + " |")


def double_well(folder):
    result = train(folder, DOUBLE_WELL, 6, "2.5:3")
    print_errors(result)
    spacing = 0.2
    positions = [round(n * spacing, 1) for n in range(-28, 29)]
    for mass in (1, 0.5):
        found, errors, exact = diagonal(folder, DOUBLE_WELL, positions, 3, mass)
        trace, exact_trace = spacing * sum(found), spacing * sum(exact)
        print(f"\nMass {mass}: K(x, x; 3) over its trace\n\n| x | Expansion | Grid |\n|---|---|---|")
        for n in range(len(positions) // 2, len(positions), 2):
            ours = f"{found[n] / trace:.4f} +- {errors[n] / trace:.4f}"
            print(f"| {positions[n]} | {ours} | {exact[n] / exact_trace:.4f} |")
        normalised = largest_error([k * exact_trace / trace for k in found], exact)
        plain = largest_error(found, exact)
        print(f"\nLargest error: {normalised:.2%} of the peak, or {plain:.2%} for K itself")


def complex_oscillator(folder):
    result = train(folder, COMPLEX_OSCILLATOR, 5, "0.5:1")
    print_errors(result)
    positions = [n / 2 for n in range(-10, 11)]
    found, errors, exact = diagonal(folder, COMPLEX_OSCILLATOR, positions, 1)
    print("\n| x | Expansion's K(x, x; 1) | Grid |\n|---|---|---|")
    for row in zip(positions, found, errors, exact, strict=True):
        print("| {} | {:.4f} +- {:.4f} | {:.4f} |".format(*row))
    print(f"\nLargest error: {largest_error(found, exact):.2%} of the peak")


def main():
    studies = {"neurons": neurons, "double-well": double_well, "complex": complex_oscillator}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", choices=studies)
    study = studies[parser.parse_args().study]
    with tempfile.TemporaryDirectory() as folder:
        study(folder)


if __name__ == "__main__":
    main()
