"""The command line of the benchmarks that run one random case for each seed."""

import argparse
from collections.abc import Sequence


def chosen_seeds(description: str | None, count: int) -> Sequence[int]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=count)
    parser.add_argument("--seeds", type=int, nargs="+", help="only these")
    options = parser.parse_args()
    return options.seeds or range(options.first, options.first + options.count)
