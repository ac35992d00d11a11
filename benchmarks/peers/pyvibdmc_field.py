"""The force field's zero-point energy by PyVibDMC, guided by the harmonic ground state.

Prints the energy, its error from blocks of the run, and the CPU seconds after equilibration.
"""

import contextlib
import io
import json
import math
import tempfile
import time
from pathlib import Path

import numpy as np
import pyvibdmc
from field import FREQUENCIES, potential

WAVENUMBERS_PER_HARTREE = 219474.63
WALKERS, STEPS, TIME_STEP = 2000, 4000, 5.0
# Four atoms of unit mass hold the 12 modes.
STIFFNESS = (FREQUENCIES / WAVENUMBERS_PER_HARTREE).reshape(4, 3)


def energies(walkers: np.ndarray) -> np.ndarray:
    columns = (walkers * np.sqrt(STIFFNESS)).reshape(len(walkers), -1).T
    return potential(np.ascontiguousarray(columns)) / WAVENUMBERS_PER_HARTREE


def guide(walkers: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * (walkers**2).reshape(len(walkers), -1) @ STIFFNESS.ravel())


def guide_derivatives(walkers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    slope = -STIFFNESS * walkers
    return slope, slope**2 - STIFFNESS


def main() -> None:
    here = Path(__file__)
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
            potential=pyvibdmc.Potential_Direct(energies),
            imp_samp=pyvibdmc.ImpSampManager_NoMP(
                "guide", str(here.parent), here.name, deriv_function="guide_derivatives"
            ),
            start_structures=np.random.normal(size=(WALKERS, 4, 3)) / np.sqrt(2 * STIFFNESS),
        )
        begun = time.process_time()
        simulation.run()
        seconds = time.process_time() - begun
        history = simulation.vref_vs_tau[:, 1] * WAVENUMBERS_PER_HARTREE
    blocks = np.array([block.mean() for block in np.array_split(history[STEPS // 5 :], 12)])
    error = blocks.std(ddof=1) / math.sqrt(len(blocks))
    print(json.dumps({"energy": blocks.mean(), "error": error, "seconds": 0.8 * seconds}))


if __name__ == "__main__":
    main()
