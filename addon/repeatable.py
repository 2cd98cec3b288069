"""What a process needs in its environment, before NumPy loads, to give the same bits each time."""

import os
import platform
import sys

_AVX512 = "AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL"


def numpy_settings() -> dict[str, str]:
    """NumPy 1, which comes with the Blenders on Python 3.11, must do without AVX-512.

    With it, arctan2, arccos, exp and powers of a column round differently whenever the result happens to be
    allocated right behind the array. A planner can turn that last bit into another grasp.
    """
    is_affected = sys.version_info < (3, 12) and platform.machine().lower() in ("x86_64", "amd64")
    is_chosen = os.environ.keys() & {"NPY_DISABLE_CPU_FEATURES", "NPY_ENABLE_CPU_FEATURES"}
    return {"NPY_DISABLE_CPU_FEATURES": _AVX512} if is_affected and not is_chosen else {}
