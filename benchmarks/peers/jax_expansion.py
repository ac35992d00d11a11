"""The paper's training of the expansion in JAX, with pathsum's network, paths, batches and schedule.

usage: jax_expansion.py PATHS EPOCHS
Prints the seconds, less compilation, and the loss on held-out paths.
"""

import json
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import optax

CENTRES = np.array([-5.0, -3, -1, 0, 1, 3, 5])
TRAINING_PATHS, BATCH, PAIRS = 40_960, 256, 25
Parameters = dict[str, jax.Array]
Carry = tuple[Parameters, optax.OptState]


def first_parameters(paths: np.ndarray, targets: np.ndarray) -> Parameters:
    """As ours start: each neuron on a path that is drawn in proportion to its target."""
    random = np.random.default_rng(0)
    chosen = random.choice(len(targets), PAIRS, p=targets / targets.sum())
    length, first, second = paths[chosen].T[:, :, None]
    shares = np.array([np.interp((first / length)[:, 0], CENTRES, unit) for unit in np.eye(7)]).T
    b = 2 ** random.uniform(-3, 1, (PAIRS, 1)) * shares
    d = -(b * (second - 2 * CENTRES * first + CENTRES**2 * length)).sum(axis=1)
    values = {"b": b, "c": CENTRES, "d": d, "a": targets[chosen] / (2 * PAIRS), "bias": 0.0}
    return {name: jnp.asarray(value, jnp.float32) for name, value in values.items()}


def loss(parameters: Parameters, paths: jax.Array, targets: jax.Array) -> jax.Array:
    length, first, second = paths.T[:, :, None]
    c, outputs = parameters["c"], parameters["bias"]
    for mirror in (1, -1):
        inputs = second - 2 * mirror * c * first + c**2 * length
        outputs += jnp.exp(jnp.clip(-parameters["d"] - inputs @ parameters["b"].T, -40, 25)) @ parameters["a"]
    return jnp.abs(outputs - targets).sum()


def main(paths_file: str, epochs: int) -> None:
    beta, mean, mean_square, action = np.fromfile(paths_file).reshape(4, -1)
    paths = np.stack([np.ones_like(mean), mean, mean_square], axis=1) * (beta / beta.max())[:, None]
    targets = np.exp((action / beta).min() * beta - action)
    start = first_parameters(paths[:TRAINING_PATHS], targets[:TRAINING_PATHS])
    paths, targets = jnp.asarray(paths, jnp.float32), jnp.asarray(targets, jnp.float32)
    batches = paths[:TRAINING_PATHS].reshape(-1, BATCH, 3), targets[:TRAINING_PATHS].reshape(-1, BATCH)
    count = TRAINING_PATHS // BATCH
    random = np.random.default_rng(1)
    order = jnp.asarray(np.concatenate([random.permutation(count) for _ in range(epochs)]))
    optimiser = optax.adam(optax.cosine_decay_schedule(3e-3, len(order)))

    def step(carry: Carry, number: jax.Array) -> tuple[Carry, None]:
        parameters, state = carry
        gradient = jax.grad(loss)(parameters, batches[0][number], batches[1][number])
        updates, state = optimiser.update(gradient, state)
        parameters = optax.apply_updates(parameters, updates)
        parameters["b"] += jnp.maximum(1e-3 - parameters["b"].sum(axis=1, keepdims=True), 0) / 7
        return (parameters, state), None

    def run(parameters: Parameters) -> Parameters:
        return jax.lax.scan(step, (parameters, optimiser.init(parameters)), order)[0][0]

    compiled = jax.jit(run).lower(start).compile()
    begun = time.perf_counter()
    trained = jax.block_until_ready(compiled(start))
    seconds = time.perf_counter() - begun
    held_out = targets[TRAINING_PATHS:]
    share = loss(trained, paths[TRAINING_PATHS:], held_out) / held_out.sum()
    print(json.dumps({"seconds": seconds, "loss": float(share)}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
