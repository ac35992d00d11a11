"""Times every command on inputs of many kinds and sizes, to show what is slow for the work that it needs.

`python benchmarks/sweep.py WORD...` runs the cases whose names hold one of the words.
"""

import json
import math
import random
import shlex
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pathsum
from harness import PATHSUM, measured, print_table

WELL = "--potential '0.05*x^4 - x^2'"
PLANE = "--potential '(1 + x^2)*(1 + y^2)'"
MORSE = "--potential '40000*(1 - exp(-(x - 2)))^2' --units cm-1,angstrom,u --mass 0.5"
SECONDS = 20


def ring(sites: int, site: str = "0.5*x[k]^2 + 0.5*x[k]^4") -> str:
    return f"--potential 'sum(k, 1, {sites}, {site} + 0.5*(x[mod(k, {sites}) + 1] - x[k])^2)'"


def betas(count: int) -> str:
    return "--beta " + ",".join(f"{beta:.4g}" for beta in np.geomspace(0.5, 50, count))


# In order: a case may read the file that an earlier one saved.
COMMANDS = {
    "start-up": "--version",
    "1-D ground": f"ground {WELL}",
    "1-D thermo": f"thermo {WELL} --beta 1",
    "1-D kernel": f"kernel {WELL} --from=-3 --to 3 --time 3",
    "1-D hot": f"thermo {WELL} --beta 0.01",
    "1-D cold": f"thermo {WELL} --beta 1000",
    "1-D heavy": f"ground {WELL} --mass 1000",
    "1-D 200 levels": f"ground {WELL} --levels 200",
    "1-D short time": f"kernel {WELL} --from 1 --to 1.1 --time 0.001",
    "1-D long time": f"kernel {WELL} --from=-3 --to 3 --time 300",
    "1-D far tail": "kernel --potential x^4 --from=-4 --to 4 --time 1",
    "1-D Morse": f"ground {MORSE} --levels 10",
    "1-D Morse thermo": f"thermo {MORSE} --temperature 1000",
    "1-D kink": "ground --potential 'abs(x)'",
    "1-D step": "ground --potential '5*step(abs(x) - 1)'",
    "1-D walls": "thermo --potential x --domain 0:2 --beta 1",
    "1-D hydrogen": "ground --potential=-1/x --domain 0:inf",
    "1-D cosine": "thermo --potential '0.01*x^2 + 3*cos(4*x)' --beta 2",
    "1-D complex ground": "ground --potential 'i*x^3'",
    "1-D complex kernel": "kernel --potential 'x^2/2 + 0.2*i*x^3' --from 0 --to 1 --time 2",
    "1-D 1,000 temperatures": f"thermo {WELL} {betas(1000)}",
    "1-D 100,000 points": f"kernel {WELL} --points points.csv",
    "1-D 300 complex points": "kernel --potential 'x^2/2 + 0.2*i*x^3' --points few.csv",
    "1-D table": "ground --table curve.csv",
    "1-D table of 100,000 rows": "ground --table long-curve.csv",
    "1-D report": f"thermo {WELL} --beta 1,2,3 --report report.html",
    "1-D all methods": f"thermo {WELL} --beta 3 --method all",
    "1-D 10,000 paths": f"paths {WELL} --from=-3 --to 3 --time 3 --count 10000 --output paths.csv",
    "2-D ground": f"ground {PLANE}",
    "2-D 50 levels": f"ground {PLANE} --levels 50",
    "2-D thermo": f"thermo {PLANE} --beta 1",
    "2-D hot": f"thermo {PLANE} --beta 0.1",
    "2-D 100 temperatures": f"thermo {PLANE} {betas(100)}",
    "2-D kernel": f"kernel {PLANE} --from 0,1 --to 1,0 --time 1",
    "2-D 300 points": f"kernel {PLANE} --points plane.csv",
    "2-D four wells": "thermo --potential '(x^2 - 4)^2 + (y^2 - 4)^2 + x*y' --beta 2",
    "2-D kink": "ground --potential 'abs(x) + abs(y)'",
    "2-D complex": "ground --potential 'x^2 + y^2 + i*x*y^2'",
    "3-D ground": f"ground {ring(3)}",
    "3-D thermo": f"thermo {ring(3)} --beta 4 --method grid",
    "3-D kernel": f"kernel {ring(3)} --from 0 --to 0.5 --time 1 --method grid",
    "ring of 16": f"thermo {ring(16)} --beta 4",
    "ring of 16, cold": f"thermo {ring(16)} --beta 40",
    "ring of 16, double wells": f"thermo {ring(16, '-0.75*x[k]^2 + 0.25*x[k]^4')} --beta 4",
    "ring of 16, cosh": f"ground {ring(16, 'cosh(x[k])')}",
    "ring of 16, complex": f"thermo {ring(16, '0.5*x[k]^2 + (0.5 + 0.05*i)*x[k]^4')} --beta 2",
    "ring of 16, kernel": f"kernel {ring(16)} --from 0 --to 0.5 --time 2",
    "ring of 64": f"thermo {ring(64)} --beta 4",
    "ring of 256": f"thermo {ring(256)} --beta 4",
    "4,000 terms": "ground --potential-file field.txt",
    "train expansion": f"train {WELL} --method expansion --range=-6:6 --time 2.5:3 --save expansion.json",
    "expansion, one point": "kernel --model expansion.json --from=-3 --to 3 --time 3",
    "expansion, 100,000 points": "kernel --model expansion.json --points points.csv",
    "train generator": f"train {WELL} --method generator --range=-5:5 --time 1:3 --save generator.json",
    "generator, one point": "kernel --model generator.json --from=-3 --to 3 --time 3",
    "fit 200 rows": "fit --data few-rows.csv --inputs a,b --outputs f --save small.json",
    "fit 10,000 rows": "fit --data rows.csv --inputs a,b --outputs f --save net.json",
    "fit a surface": "fit --data rows.csv --inputs a,b --outputs energy --surface --save surface.json",
    "ground on the surface": "ground --potential-model surface.json",
    "predict 500,000 rows": "predict --model net.json --data many-rows.csv --output predicted.csv",
}


def write_inputs(folder: Path) -> None:
    draw = np.random.default_rng(0).uniform

    def write(name: str, header: str, rows: np.ndarray) -> None:
        np.savetxt(folder / name, rows, fmt="%.12g", delimiter=",", header=header, comments="")

    write("points.csv", "from,to,time", draw([-4, -4, 2.5], [4, 4, 3], (100_000, 3)))
    write("few.csv", "from,to,time", draw([-1, -1, 1], [1, 1, 2], (300, 3)))
    write("plane.csv", "from1,from2,to1,to2,time", draw([-1] * 4 + [1], [1] * 4 + [2], (300, 5)))
    for name, count in (("curve.csv", 121), ("long-curve.csv", 100_000)):
        x = np.linspace(-6, 6, count)
        write(name, "x,V", np.c_[x, x**2 / 2 + x**4 / 10])
    for name, count in (("few-rows.csv", 200), ("rows.csv", 10_000)):
        a, b = draw(-3, 3, (2, count))
        write(name, "a,b,f,energy", np.c_[a, b, np.sin(a * b), np.cosh(a) * np.cosh(b)])
    write("many-rows.csv", "a,b", draw(-3, 3, (500_000, 2)))
    pick = random.Random(0)
    terms = ["*".join(f"x{pick.randint(1, 24)}" for _ in range(4)) for _ in range(4000)]
    quartic = " + ".join(f"{pick.gauss(0, 2e-4):.3g}*{term}" for term in terms)
    (folder / "field.txt").write_text(f"sum(k, 1, 24, 0.5*x[k]^2 + 0.02*x[k]^4) + {quartic}")


def commands(names: Iterable[str]) -> Iterator[list[object]]:
    """The library's seconds are those that the results report: the C++ call, less its survey."""
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        for name in names:
            command = [PATHSUM, *shlex.split(COMMANDS[name]), "--json", "--max-seconds", SECONDS]
            run, status = measured(command, folder)
            results = json.loads(run.output)["results"] if run.output.startswith("{") else []
            inside = math.fsum(result["seconds"] for result in results)
            method = ", ".join(dict.fromkeys(result.get("method", "") for result in results))
            yield [name, method, status, 1e3 * run.wall, 1e3 * run.cpu, 1e3 * inside, run.megabytes]


def calls() -> dict[str, Callable[[], object]]:
    well = pathsum.Problem("0.05*x^4 - x^2")
    function = pathsum.Problem(lambda x: 0.05 * x[:, 0] ** 4 - x[:, 0] ** 2, dimensions=1)
    x = np.linspace(-4, 4, 100)
    return {
        "Python: start and import NumPy": lambda: subprocess.call([sys.executable, "-c", "import numpy"]),
        "Python: start and import pathsum": lambda: subprocess.call([sys.executable, "-c", "import pathsum"]),
        "Python: 1-D ground": lambda: pathsum.ground(well),
        "Python: 1-D thermo": lambda: pathsum.thermo(well, 1),
        "Python: 1-D kernel": lambda: pathsum.kernel(well, -3, 3, 3),
        "Python: 1-D ground of a function": lambda: pathsum.ground(function),
        "Python: 1-D 1,000 temperatures": lambda: pathsum.thermo(well, np.geomspace(0.5, 50, 1000)),
        "Python: 1-D 10,000 points": lambda: pathsum.kernel(well, x[:, None], x, 3).values("kernel"),
    }


def tables(words: Sequence[str] = ("",)) -> None:
    def is_chosen(name: str) -> bool:
        return any(word in name for word in words)

    header = ["case", "method", "exit status", "ms", "CPU ms", "in the method, ms", "peak MB"]
    print_table("Commands, with default options", header, commands(filter(is_chosen, COMMANDS)))
    rows = (
        [name, 1e3 * min(timeit.repeat(call, number=1, repeat=5))]
        for name, call in calls().items()
        if is_chosen(name)
    )
    print_table("Calls", ["case", "ms"], rows)


if __name__ == "__main__":
    tables(sys.argv[1:] or [""])
