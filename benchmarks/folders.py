"""Where the benchmarks find the project, and keep what is slow to make."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
KEPT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "piragua-dev/bench"
