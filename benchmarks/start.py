"""How long `plainpage convert` takes on a small page: python -m benchmarks.start"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "examples" / "guide.html"
LIBRARIES = [sys.executable, "-c", "import numpy, turbohtml, ada_url"]
CONVERT = [sys.executable, "-m", "plainpage", "convert", PAGE]
# The command sets this for itself, and it makes numpy quicker to import.
VARIABLES = os.environ | {"OPENBLAS_NUM_THREADS": "1"}


def seconds(command: list) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, env=VARIABLES, check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    turns = [(seconds(LIBRARIES), seconds(CONVERT)) for _ in range(21)]
    libraries, convert = map(statistics.median, zip(*turns, strict=True))
    print(f"imports {libraries:.3f} s, convert {convert:.3f} s, ratio {convert / libraries:.2f}")
