import subprocess
import sys


def test_numba_loads_for_a_second_large_job_and_not_before():
    probe = """
import sys, numpy as np, farout as fo
for rows in (100, 100, 100, 10_000_000, 100, 10_000_000):
    fo.find(np.arange(rows, dtype=float), "iqr")
    print("numba" in sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout
    assert printed.split() == ["False"] * 5 + ["True"]
