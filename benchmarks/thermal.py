"""The thermal energy of four quartic trimers, in 12 coordinates, against i-PI, in CPU time."""

from collections.abc import Iterator

from harness import Race, check, pathsum, peer

BETA, ERROR = 4, 0.01
SITE = "x[3*j + k]"
FORMULA = f"sum(j, 0, 3, sum(k, 1, 3, 0.5*{SITE}^2 + 0.5*{SITE}^4 + 0.5*(x[3*j + mod(k, 3) + 1] - {SITE})^2))"
REFERENCE = 4 * 2.851038  # one trimer, on the grid


def our_seconds() -> float:
    """The tolerance is that of ln Z, so it is halved until the energy is good enough."""
    tolerance = BETA * ERROR
    while True:
        run = pathsum("thermo", "--potential", FORMULA, "--beta", BETA, "--tolerance", tolerance, seeds=3)
        energy = run.output["energy"]
        check("pathsum", energy["value"], energy["error"], REFERENCE)
        if energy["error"] <= ERROR:
            return run.cpu
        tolerance /= 2


def races() -> Iterator[Race]:
    seconds, note = None, ""
    if found := peer("ipi", "ipi_trimers.py", BETA):
        check("i-PI", found["energy"], found["error"], REFERENCE)
        seconds = found["seconds"] * (found["error"] / ERROR) ** 2
        note = f"CPU time; peer scaled from {found['error']:.1g}"
    yield Race("thermal energy, four trimers", ERROR, "i-PI", seconds, our_seconds(), note)
