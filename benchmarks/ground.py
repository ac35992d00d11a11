"""The zero-point energy of a 12-mode quartic force field, against PyVibDMC and NetKet, in CPU time."""

from collections.abc import Iterator

from harness import ROOT, Race, check, pathsum, peer

CASE = "zero-point energy, 12-mode force field"
# By diagonalising in the oscillator states of up to 4, 5 and 6 quanta: 9944.503, 9944.497 and 9944.494.
REFERENCE = 9944.49


def our_seconds(tolerance: float) -> float:
    problem = ROOT / "examples/molecules/force-field.toml"
    run = pathsum("ground", "--problem", problem, "--tolerance", tolerance, seeds=3)
    check("pathsum", run.output["energy"]["value"], run.output["energy"]["error"], REFERENCE)
    return run.cpu


def against_diffusion(tolerance: float) -> Race:
    seconds, note = None, ""
    if found := peer("pyvibdmc", "pyvibdmc_field.py"):
        check("PyVibDMC", found["energy"], found["error"], REFERENCE)
        seconds = found["seconds"] * (found["error"] / tolerance) ** 2
        note = f"CPU time; guided; peer scaled from {found['error']:.1g}"
    return Race(CASE, f"{tolerance} cm-1", "PyVibDMC", seconds, our_seconds(tolerance), note)


def against_variation(tolerance: float) -> Race:
    """More samples do not remove a variational bias, so this race can't be scaled to a smaller error."""
    seconds = None
    if found := peer("netket", "netket_field.py", REFERENCE + 0.8 * tolerance):
        check("NetKet", found["energy"], tolerance / 2, REFERENCE)
        seconds = found["train_seconds"] + found["seconds"] * (found["error"] / (0.6 * tolerance)) ** 2
    return Race(
        CASE, f"{tolerance} cm-1", "NetKet", seconds, our_seconds(tolerance), "CPU time; told when to stop"
    )


def races() -> Iterator[Race]:
    yield against_diffusion(0.2)
    yield against_variation(1)
