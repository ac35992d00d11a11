"""The zero-point energy of a 12-coordinate quartic force field against PyVibDMC's diffusion Monte Carlo."""

import contextlib
import io
import math
import tempfile
import time

import numpy as np
import pyvibdmc
from harness import ROOT, check, pathsum, print_table

TOLERANCE = 0.2
FIELD = ROOT / "examples/molecules/force-field"
WAVENUMBERS_PER_HARTREE = 219474.63
FREQUENCIES = [3100, 3100, 3000, 2300, 1500, 1500, 1400, 1050, 1050, 900, 380, 380]
WALKERS, STEPS, TIME_STEP = 2000, 3000, 5.0


def diffusion_monte_carlo(formula: str) -> tuple[float, float, float]:
    """The energy, its error from blocks of the run, and CPU seconds. Four unit masses hold the 12 modes."""
    code = compile(formula.replace("^2", "**2").replace("^4", "**2**2"), "V", "eval")
    scales = np.sqrt(np.array(FREQUENCIES) / WAVENUMBERS_PER_HARTREE)

    def potential(walkers: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray((walkers.reshape(len(walkers), -1) * scales).T)
        return eval(code, {f"x{i + 1}": column for i, column in enumerate(columns)}) / WAVENUMBERS_PER_HARTREE

    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        simulation = pyvibdmc.DMC_Sim(
            sim_name="field",
            output_folder=folder,
            weighting="discrete",
            num_walkers=WALKERS,
            num_timesteps=STEPS,
            equil_steps=STEPS,
            chkpt_every=STEPS,
            wfn_every=STEPS,
            desc_wt_steps=1,
            atoms=["H"] * 4,
            masses=np.ones(4),
            delta_t=TIME_STEP,
            potential=pyvibdmc.Potential_Direct(potential),
            start_structures=np.zeros((1, 4, 3)),
        )
        begun = time.process_time()
        simulation.run()
        seconds = time.process_time() - begun
        energies = simulation.vref_vs_tau[:, 1] * WAVENUMBERS_PER_HARTREE
    blocks = np.array([block.mean() for block in np.array_split(energies[STEPS // 5 :], 12)])
    return blocks.mean(), blocks.std(ddof=1) / math.sqrt(len(blocks)), 0.8 * seconds


if __name__ == "__main__":
    formula = FIELD.with_suffix(".txt").read_text().split("\n", 1)[1].replace("\n", " ")
    ours = pathsum("ground", "--problem", FIELD.with_suffix(".toml"), "--tolerance", TOLERANCE)
    energy = ours.output["energy"]
    value, error, seconds = diffusion_monte_carlo(formula)
    check("PyVibDMC", value, error, energy["value"])
    scaled = seconds * (error / TOLERANCE) ** 2
    print_table(
        f"A 12-coordinate force field to {TOLERANCE} cm-1",
        ["code", "energy / cm-1", "CPU s", f"CPU s scaled to {TOLERANCE}", "ratio"],
        [
            ["pathsum", f"{energy['value']:.2f} +- {energy['error']:.2f}", ours.cpu, ours.cpu, 1.0],
            ["PyVibDMC", f"{value:.0f} +- {error:.0f}", seconds, scaled, scaled / ours.cpu],
        ],
    )
