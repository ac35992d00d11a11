"""Times the expansion on the double well 0.05 x^4 - x^2 against JAX and NumPy, and prints a table.

Needs build/release/pathsum, build/release/benchmarks/expansion_timing, NumPy, JAX and Optax.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax

BUILD = Path(__file__).resolve().parents[1] / "build" / "release"
TRAIN = ["train", "--potential", "0.05*x^4 - x^2", "--method", "expansion", "--range=-6:6", "--time", "2.5:3"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
CENTRES = np.array([-5.0, -3, -1, 0, 1, 3, 5])
TRAINING_PATHS, BATCH, PAIRS = 40_960, 256, 25
POINTS = 1_000_000


def timed(action, repeats=1):
    """The least wall and processor seconds, and the action's result."""
    times = []
    for _ in range(repeats):
        wall, processor = time.perf_counter(), time.process_time()
        result = action()
        times.append((time.perf_counter() - wall, time.process_time() - processor))
    return np.min(times, axis=0), result


def our_timing(*arguments):
    command = [BUILD / "benchmarks" / "expansion_timing", *map(str, arguments)]
    done = subprocess.run(command, env=ENVIRONMENT, check=True, capture_output=True, text=True)
    return np.array(done.stdout.split(), float)


def train_command(folder, name, *options):
    """Wall seconds, processor seconds and the result of the whole command."""
    files = ["--save", folder / f"{name}.json", "--output", folder / f"{name}.csv"]
    before, start = os.times(), time.perf_counter()
    command = [BUILD / "pathsum", *TRAIN, *options, *files, "--json", "--quiet"]
    done = subprocess.run(command, env=ENVIRONMENT, check=True, capture_output=True, text=True)
    wall, after = time.perf_counter() - start, os.times()
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    return np.array([wall, processor]), json.loads(done.stdout)["results"][0]


def first_parameters(paths, targets):
    """As ours start: each neuron on a path that is drawn in proportion to its target."""
    random = np.random.default_rng(0)
    chosen = random.choice(len(targets), PAIRS, p=targets / targets.sum())
    length, first, second = paths[chosen].T[:, :, None]
    shares = np.array([np.interp((first / length)[:, 0], CENTRES, unit) for unit in np.eye(7)]).T
    b = 2 ** random.uniform(-3, 1, (PAIRS, 1)) * shares
    d = -(b * (second - 2 * CENTRES * first + CENTRES**2 * length)).sum(axis=1)
    values = {"b": b, "c": CENTRES, "d": d, "a": targets[chosen] / (2 * PAIRS), "bias": 0.0}
    return {name: jnp.asarray(value, jnp.float32) for name, value in values.items()}


def loss(parameters, paths, targets):
    length, first, second = paths.T[:, :, None]
    c, outputs = parameters["c"], parameters["bias"]
    for mirror in (1, -1):
        inputs = second - 2 * mirror * c * first + c**2 * length
        outputs += jnp.exp(jnp.clip(-parameters["d"] - inputs @ parameters["b"].T, -40, 25)) @ parameters["a"]
    return jnp.abs(outputs - targets).sum()


def jax_training(paths_file, epochs):
    """The same network, paths, batches and schedule. Making the paths and compiling are not timed."""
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

    def step(carry, number):
        parameters, state = carry
        gradient = jax.grad(loss)(parameters, batches[0][number], batches[1][number])
        updates, state = optimiser.update(gradient, state)
        parameters = optax.apply_updates(parameters, updates)
        parameters["b"] += jnp.maximum(1e-3 - parameters["b"].sum(axis=1, keepdims=True), 0) / 7
        return (parameters, state), None

    def run(parameters):
        return jax.lax.scan(step, (parameters, optimiser.init(parameters)), order)[0][0]

    compiled = jax.jit(run).lower(start).compile()
    seconds, trained = timed(lambda: jax.block_until_ready(compiled(start)))
    held_out = targets[TRAINING_PATHS:]
    return seconds, float(loss(trained, paths[TRAINING_PATHS:], held_out) / held_out.sum())


def gaussian_formula(table, start, end, beta):
    s = (2 * beta - table[0, 0] - table[0, 1]) / (table[0, 1] - table[0, 0])
    m, d = (start + end) / 2, end - start
    monomials = np.stack([np.ones_like(m), m, d, m * m, m * d, d * d])
    features = [monomials]
    while 6 * len(features) < table.shape[1] - 3:
        features.append(features[-1] * s)
    return table[:, 2] @ np.exp(table[:, 3:] @ np.concatenate(features))


def oscillator_formula(table, start, end, beta):
    amplitude, energy, length, frequency, shift = table.T[:, :, None]
    frequency = np.maximum(frequency, 1e-8)
    a, b = (start - shift) / length, (end - shift) / length
    spring = frequency / np.sinh(frequency * beta)
    action = spring * ((a * a + b * b) * np.cosh(frequency * beta) - 2 * a * b) / 2
    return (amplitude / length * np.sqrt(spring / (2 * np.pi)) * np.exp(-energy * beta - action)).sum(axis=0)


def evaluation(folder, name, formula):
    """NumPy gets the points in pieces that fit the cache, which is faster than all at once."""
    random = np.random.default_rng(0)
    points = random.uniform([[-6], [-6], [2.5]], [[6], [6], [3]], (3, POINTS))
    points.tofile(folder / "points")
    ours = our_timing(
        "evaluate", folder / f"{name}.json", folder / "points", folder / "values", os.cpu_count()
    )
    table = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
    pieces = np.split(points, POINTS // 2000, axis=1)
    theirs, values = timed(lambda: np.concatenate([formula(table, *piece) for piece in pieces]), repeats=3)
    miss = np.abs(values - np.fromfile(folder / "values")).max() / values.max()
    assert miss < 1e-6, f"the two sides differ by {miss:.1e} of the peak"
    return f"A million points, {name} recipe ({len(table)} terms), against NumPy", ours, theirs


def print_row(task, ours, theirs=None):
    other = (
        "| |" if theirs is None else "{:.3g} ({:.3g}) | {:.1f} ({:.1f}) |".format(*theirs, *(theirs / ours))
    )
    print(f"| {task} | {ours[0]:.3g} ({ours[1]:.3g}) | {other}", flush=True)


def main():
    print("| Task | pathsum, s (processor s) | Baseline, s (processor s) | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours = our_timing("train", folder / "paths")
        theirs, their_loss = jax_training(folder / "paths", int(ours[3]))
        print_row(
            f"The paper's training, against JAX (losses {ours[2]:.3f} and {their_loss:.3f})", ours[:2], theirs
        )
        for recipe, options in (("paper", []), ("default", ["--tolerance", "0.001"])):
            seconds, result = train_command(folder, recipe, "--recipe", recipe, *options)
            error = result["validation_error"]["value"]
            print_row(
                f"`train --recipe {recipe}` with its validation (error {error:.2g} of the peak)", seconds
            )
        print_row(*evaluation(folder, "paper", oscillator_formula))
        print_row(*evaluation(folder, "default", gaussian_formula))


if __name__ == "__main__":
    main()
