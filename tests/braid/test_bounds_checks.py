"""numba does not check indices, so a kernel's mistake could go unseen. Here it does check them."""

import os
import subprocess
import sys
from pathlib import Path

KERNEL_TESTS = Path(__file__).parent / "kernels"


def test_the_kernels_tests_pass_with_bounds_checks_on(pytestconfig, tmp_path):
    # numba's cache does not record whether its code has the checks, so this run needs its own.
    cache = pytestconfig.cache.mkdir("numba-with-bounds-checks")
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(cache)}
    files = [KERNEL_TESTS / "out_of_bounds.py", *sorted(KERNEL_TESTS.rglob("test_*.py"))]
    options = ["--quiet", "-p", "no:cacheprovider", "--basetemp", tmp_path]

    result = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *files],
        cwd=pytestconfig.rootpath,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
