"""examples/molecules/force-field for the peers: H = sum_i w_i p_i^2 / 2 + V(x), in cm-1."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

FREQUENCIES = np.array([3100.0, 3100, 3000, 2300, 1500, 1500, 1400, 1050, 1050, 900, 380, 380])
_TEXT = (Path(__file__).parents[2] / "examples/molecules/force-field.txt").read_text().split("\n", 1)[1]
# NumPy squares quickly, and takes other powers slowly.
_CODE = compile(re.sub(r"(x\d+)\^4", r"(\1^2)^2", _TEXT).replace("\n", " ").replace("^", "**"), "V", "eval")


def potential(coordinates: Sequence[Any]) -> Any:
    return eval(_CODE, {f"x{i + 1}": coordinates[i] for i in range(len(FREQUENCIES))})
