"""Models that Paddle saved, and a way to pass one through our reader and writer alone."""

import os
from pathlib import Path

from piragua import _core

# Prefixes, from format version 1 up.
VERSIONS = [Path(__file__).parent / "versions" / release for release in ("3.0.0", "3.1.1", "3.2.2", "3.3.1")]
_MODELS = os.environ.get("PIRAGUA_MODELS")
# The folders that hold PIR JSON.
PUBLISHED = sorted(file.parent for file in Path(_MODELS).glob("*/inference.json")) if _MODELS else []


def rewrite(path, prefix):
    _core.SavedModel.read(*_core.find_model(os.fsencode(path))).write(os.fsencode(prefix))
