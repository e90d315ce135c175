"""Holds the reference to ml_dtypes (and NumPy, for f16) on all 2^32 f32 inputs. Exits 1 if any result differs.

Usage: python scripts/check_ml_dtypes.py [PROGRAM]
"""

import os
import subprocess
import sys
import tempfile
from operator import methodcaller

import ml_dtypes
import numpy as np

f16, bf16, e4m3, e5m2 = (
    methodcaller("astype", dtype)
    for dtype in (np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2)
)


def check(program: str, to: str) -> int:
    with tempfile.TemporaryDirectory() as out:
        sweep = ["--op=convert", "--format=f32", f"--to={to}", f"--python={__file__}:{to}", "--framework=numpy"]
        environment = os.environ | {"ULPSWEEP_PYTHON": sys.executable}
        return subprocess.run([program, "run", *sweep, "--timeout=3600", "--out", out], env=environment).returncode


if __name__ == "__main__":
    print(f"ml_dtypes {ml_dtypes.__version__}, NumPy {np.__version__}", flush=True)
    chosen = sys.argv[1] if len(sys.argv) > 1 else "target/release/ulpsweep"
    sys.exit(max(check(chosen, to) for to in ("f16", "bf16", "e4m3", "e5m2")))
