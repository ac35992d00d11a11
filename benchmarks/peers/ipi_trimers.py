"""The thermal energy of four quartic trimers by i-PI: Suzuki-Chin path-integral dynamics, with a PILE
thermostat and an in-process, batched force field. This file is that force field too.

usage: ipi_trimers.py BETA
Prints the energy, its error from blocks of the run, and the CPU seconds after equilibration.
"""

import contextlib
import io
import json
import math
import sys
import tempfile
import time

import numpy as np
from ipi.pes.dummy import Dummy_driver
from ipi.scripting import InteractiveSimulation

__DRIVER_CLASS__ = "Trimers"
TRIMERS, BEADS, WARM_UP, STEPS, TIME_STEP = 4, 24, 400, 4000, 0.08


class Trimers(Dummy_driver):
    def compute(self, cell: object, pos: list[np.ndarray]) -> list[tuple[float, np.ndarray, np.ndarray, str]]:
        x = np.stack(pos)
        squares, bonds = x * x, x - x.mean(axis=2, keepdims=True)
        energies = 0.5 * (squares + squares * squares + 3 * bonds * bonds).sum(axis=(1, 2))
        forces = -(x + 2 * x * squares + 3 * bonds)
        return [(energy, force, np.zeros((3, 3)), "") for energy, force in zip(energies, forces, strict=True)]


def simulation_input(beta: float) -> str:
    start = np.random.default_rng(1).normal(0, 0.1, BEADS * 3 * TRIMERS).tolist()
    return f"""
<simulation verbosity='quiet' threading='false' safe_stride='{STEPS}'>
  <prng><seed>1</seed></prng>
  <ffdirect name='trimers'>
    <pes>custom</pes><pes_path>{__file__}</pes_path><batch_size>{BEADS // 2}</batch_size>
  </ffdirect>
  <output prefix='run'>
    <properties stride='4' filename='out'>[potential_opsc, kinetic_opsc]</properties>
  </output>
  <system>
    <beads natoms='{TRIMERS}' nbeads='{BEADS}'>
      <q shape='({BEADS}, {3 * TRIMERS})'>{start}</q>
      <m shape='({TRIMERS})'>{[1.0] * TRIMERS}</m>
      <names shape='({TRIMERS})'>[{", ".join("H" * TRIMERS)}]</names>
    </beads>
    <cell shape='(3, 3)'>[100, 0, 0, 0, 100, 0, 0, 0, 100]</cell>
    <initialize nbeads='{BEADS}'><velocities mode='thermal'>{1 / beta}</velocities></initialize>
    <forces><force forcefield='trimers'/></forces>
    <ensemble><temperature>{1 / beta}</temperature></ensemble>
    <motion mode='dynamics'>
      <fixcom>False</fixcom>
      <dynamics mode='sc' splitting='baoab'>
        <timestep>{TIME_STEP}</timestep>
        <thermostat mode='pile_l'><tau>0.5</tau><pile_lambda>0.5</pile_lambda></thermostat>
      </dynamics>
    </motion>
  </system>
</simulation>"""


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        simulation = InteractiveSimulation(simulation_input(float(sys.argv[1])))
        simulation.run(WARM_UP, write_outputs=False)
        begun = time.process_time()
        simulation.run(STEPS)
        seconds = time.process_time() - begun
        history = np.loadtxt("run.out").sum(axis=1)
    blocks = np.array([block.mean() for block in np.array_split(history, 20)])
    error = blocks.std(ddof=1) / math.sqrt(len(blocks))
    print(json.dumps({"energy": blocks.mean(), "error": error, "seconds": seconds}))


if __name__ == "__main__":
    main()
