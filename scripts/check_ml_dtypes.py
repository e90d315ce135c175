"""Holds the reference to ml_dtypes (and NumPy, for f16) on all 2^32 f32 inputs. Exits 1 if any result differs.

Usage: python scripts/check_ml_dtypes.py [PROGRAM [FORMAT...]]
"""

import os
import subprocess
import sys
import tempfile
from operator import methodcaller

import ml_dtypes
import numpy as np

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    "e8m0": ml_dtypes.float8_e8m0fnu,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
}
# The program imports this file, and finds each subject under its format's name.
globals().update({to: methodcaller("astype", dtype) for to, dtype in DTYPES.items()})


def check(program: str, to: str) -> int:
    with tempfile.TemporaryDirectory() as out:
        sweep = ["--op=convert", "--format=f32", f"--to={to}", f"--python={__file__}:{to}", "--framework=numpy"]
        environment = os.environ | {"ULPSWEEP_PYTHON": sys.executable}
        return subprocess.run([program, "run", *sweep, "--timeout=3600", "--out", out], env=environment).returncode


if __name__ == "__main__":
    print(f"ml_dtypes {ml_dtypes.__version__}, NumPy {np.__version__}", flush=True)
    chosen = sys.argv[1] if len(sys.argv) > 1 else "target/release/ulpsweep"
    sys.exit(max(check(chosen, to) for to in sys.argv[2:] or DTYPES))
