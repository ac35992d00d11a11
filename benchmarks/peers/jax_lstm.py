"""The LSTM generator in jitted JAX, for K(0, 0; 3) of 0.05 x^4 - x^2 on 32 slices.

The network is pathsum's: 12 inputs with a latent vector of 2, 16 units, and a mixture of 4 Gaussians on top
of a harmonic bridge. It is trained by Adam on the variance of the log weight. Times leave compilation out.
"""

import json
import time

import jax
import jax.numpy as jnp
import numpy as np
import optax

SLICES, TIME, FREQUENCY, INPUTS, UNITS, COMPONENTS = 32, 3.0, 0.15, 12, 16, 4
TRAINING_BATCH, SAMPLING_BATCH, WANTED_VARIANCE, PATIENCE = 256, 4096, 0.15, 20.0
STEP = TIME / SLICES
GAIN = (2 * STEP) ** 0.5


def initial():
    rng = np.random.default_rng(0)
    means = np.concatenate([np.zeros(COMPONENTS), np.linspace(-0.3, 0.3, COMPONENTS), np.zeros(COMPONENTS)])
    return {
        "gates": jnp.float32(rng.normal(size=(INPUTS + UNITS, 4 * UNITS)) / (INPUTS + UNITS) ** 0.5),
        "gate_bias": jnp.zeros(4 * UNITS),
        "readout": jnp.zeros((UNITS, 3 * COMPONENTS)),
        "readout_bias": jnp.float32(means),
    }


def excess(x):
    """V less the bridge's harmonic part, and its gradient."""
    return 0.05 * x**4 - (1 + FREQUENCY**2 / 2) * x**2, 0.2 * x**3 - (2 + FREQUENCY**2) * x


def log_weights(p, key, batch):
    keys = jax.random.split(key, 3)
    latent = jax.random.normal(keys[0], (batch, 2))

    def step(carry, inputs):
        (x, hidden, cell, total), (left, normal, uniform) = carry, inputs
        precision = FREQUENCY / jnp.tanh(FREQUENCY * STEP) + FREQUENCY / jnp.tanh(FREQUENCY * left)
        mean = x * FREQUENCY / jnp.sinh(FREQUENCY * STEP) / precision
        force = excess(x)[1] / 2
        clock = [STEP / left, 2 / (1 + 2 * left / 3) ** 3, 2 / (1 + left / 2), 0.0, 0.0, 0.0, 0.0]
        own = jnp.stack(
            [mean / 3.2, (mean - x) / (3.2 * (STEP + STEP / left)), force / jnp.hypot(1, force / 5)], -1
        )
        seen = jnp.concatenate([own, jnp.broadcast_to(jnp.array(clock), (batch, 7)), latent, hidden], -1)
        write, forget, show, content = jnp.split(seen @ p["gates"] + p["gate_bias"], 4, -1)
        cell = jax.nn.sigmoid(forget) * cell + jax.nn.sigmoid(write) * jnp.tanh(content)
        hidden = jax.nn.sigmoid(show) * jnp.tanh(cell)
        logits, shifts, log_widths = jnp.split(hidden @ p["readout"] + p["readout_bias"], 3, -1)
        log_shares, shifts, log_widths = jax.nn.log_softmax(logits), GAIN * shifts, GAIN**2 * log_widths
        pick = jax.nn.one_hot(
            (jnp.cumsum(jnp.exp(log_shares), -1)[:, :-1] < uniform[:, None]).sum(-1), COMPONENTS
        )
        noise = jax.lax.stop_gradient((pick * (shifts + jnp.exp(log_widths) * normal[:, None])).sum(-1))
        distances = (noise[:, None] - shifts) * jnp.exp(-log_widths)
        log_density = jax.nn.logsumexp(log_shares - log_widths - distances**2 / 2, -1)
        x = mean + noise / jnp.sqrt(precision)
        value, slope = excess(x)
        return (
            x,
            hidden,
            cell,
            total - noise**2 / 2 - log_density - STEP * (value + STEP**2 / 24 * slope**2),
        ), None

    shape, state = (SLICES - 1, batch), jnp.zeros((batch, UNITS))
    draws = (
        TIME - STEP * jnp.arange(1, SLICES),
        jax.random.normal(keys[1], shape),
        jax.random.uniform(keys[2], shape),
    )
    return jax.lax.scan(step, (jnp.zeros(batch), state, state, jnp.zeros(batch)), draws)[0][3]


def main():
    adam = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(1e-2))

    @jax.jit
    def train(p, state, key):
        def step(carry, key):
            loss, gradient = jax.value_and_grad(lambda p: log_weights(p, key, TRAINING_BATCH).var())(carry[0])
            updates, state = adam.update(gradient, carry[1])
            return (optax.apply_updates(carry[0], updates), state), loss

        (p, state), losses = jax.lax.scan(step, (p, state), jax.random.split(key, 10))
        return p, state, losses.mean()

    sample = jax.jit(lambda p, key: log_weights(p, key, SAMPLING_BATCH))
    p, key = initial(), jax.random.key(0)
    state = adam.init(p)
    jax.block_until_ready((train(p, state, key), sample(p, key)))
    begun, rounds, variance = time.perf_counter(), 0, np.inf
    while variance > WANTED_VARIANCE and time.perf_counter() - begun < PATIENCE:
        p, state, variance = train(p, state, jax.random.key(rounds := rounds + 1))
        variance = float(variance)
    trained = time.perf_counter()
    jax.block_until_ready([sample(p, jax.random.key(n)) for n in range(16)])
    figures = {
        "variance": variance,
        "train_seconds": trained - begun,
        "sampled_per_second": 16 * SAMPLING_BATCH / (time.perf_counter() - trained),
        "gradients_per_second": 10 * rounds * TRAINING_BATCH / (trained - begun),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
