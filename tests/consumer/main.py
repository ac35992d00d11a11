"""The job of main.cpp through the Python package."""

import pathsum

problem = pathsum.Problem("0.05*x^4 - x^2")
print(pathsum.thermo(problem, beta=3, method="generator", tolerance=3e-3, seed=7).to_json(), end="")
