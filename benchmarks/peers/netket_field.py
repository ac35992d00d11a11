"""The force field's zero-point energy by NetKet: a Gaussian times a small network, with natural gradients.

usage: netket_field.py GOAL
Trains until ten steps average an energy below GOAL.
Prints the energy, its statistical error, and the CPU seconds of training and of sampling, less compilation.
"""

import json
import statistics
import sys
import time
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import netket as nk
from field import FREQUENCIES, potential

MODES, HIDDEN = len(FREQUENCIES), 24
MOST_STEPS, BATCH, SAMPLES = 400, 2048, 65536


class Ansatz(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        def dense(width: int, scale: float) -> nn.Dense:
            return nn.Dense(width, param_dtype=float, kernel_init=nn.initializers.normal(scale))

        quadratic = (x * (dense(MODES, 0.0)(x) - 0.5 * x)).sum(axis=-1)
        return quadratic + dense(1, 0.01)(jnp.tanh(dense(HIDDEN, 0.15)(x)))[..., 0]


def main() -> None:
    space = nk.experimental.hilbert.Particle(N=MODES, geometry=nk.experimental.geometry.FreeSpace(d=1))
    hamiltonian = nk.operator.KineticEnergy(space, mass=list(1 / FREQUENCIES))
    hamiltonian += nk.operator.PotentialEnergy(space, potential)
    sampler = nk.sampler.MetropolisGaussian(space, sigma=0.45, n_chains=256, sweep_size=24)
    state = nk.vqs.MCState(sampler, Ansatz(), n_samples=BATCH, n_discard_per_chain=1, seed=1, sampler_seed=1)
    driver = nk.driver.VMC_SR(
        hamiltonian,
        nk.optimizer.Sgd(5e-5),
        diag_shift=1e-4,
        variational_state=state,
        use_ntk=False,
        on_the_fly=False,
    )
    state.sample(n_discard_per_chain=20)
    energies: list[float] = []

    def goes_on(_step: int, log: dict[str, Any], _driver: object) -> bool:
        energies.append(float(log["Energy"].mean.real))
        return len(energies) < 10 or statistics.mean(energies[-10:]) > float(sys.argv[1])

    driver.run(2, show_progress=False)
    begun = time.process_time()
    driver.run(MOST_STEPS, show_progress=False, callback=goes_on)
    jax.block_until_ready(state.parameters)
    training = time.process_time() - begun

    state.n_samples, state.chunk_size = SAMPLES, BATCH
    jax.block_until_ready(state.expect(hamiltonian).mean)
    state.reset()
    begun = time.process_time()
    energy = state.expect(hamiltonian)
    found = {"energy": float(energy.mean.real), "error": float(energy.error_of_mean)}
    print(json.dumps({**found, "train_seconds": training, "seconds": time.process_time() - begun}))


if __name__ == "__main__":
    main()
