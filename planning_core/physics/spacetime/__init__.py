"""Spacetime constraints, and the task `optimize`.

State a `problem.Problem`, with `constraints` and a guess such as `frames.blended`, and run `solver.solve`.
"""
