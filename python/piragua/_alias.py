"""Makes `paddle` another name for Piragua.

Child processes load this file by its path when they start, so it imports nothing of the package.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

ALIAS = "paddle"
PACKAGE = "piragua"
SITE_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_site")


def _is_within(name: str, package: str) -> bool:
    return name.partition(".")[0] == package


def _mirror_loaded_modules() -> None:
    # An import binds the module in its parent, which would replace a function named like the file that defines it.
    # A name that is already in sys.modules is never imported.
    for name, module in list(sys.modules.items()):
        if _is_within(name, PACKAGE):
            sys.modules[ALIAS + name[len(PACKAGE) :]] = module


class _AliasLoader:
    def __init__(self, real: ModuleSpec) -> None:
        self._real = real

    def create_module(self, spec: ModuleSpec) -> None:
        """Asks for a placeholder: handing over the real module here would have its `__spec__` overwritten."""

    def exec_module(self, placeholder: ModuleType) -> None:
        sys.modules[placeholder.__name__] = importlib.import_module(self._real.name)
        _mirror_loaded_modules()

    def get_code(self, name: str) -> CodeType | None:
        """For `python -m paddle.MODULE`."""
        loader: Any = self._real.loader
        return loader.get_code(self._real.name)


class _AliasFinder:
    # A child has this file twice, by path and in the package, so the class cannot identify the finder.
    aliases_paddle = True

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not _is_within(name, ALIAS):
            return None
        # A child may be another Python, without Piragua. It keeps its own `paddle`.
        if PACKAGE not in sys.modules and importlib.util.find_spec(PACKAGE) is None:
            return None
        real_name = PACKAGE + name[len(ALIAS) :]
        if real_name in sys.modules:
            real = getattr(sys.modules[real_name], "__spec__", None) or ModuleSpec(real_name, None)
        elif (found := importlib.util.find_spec(real_name)) is not None:
            real = found
        else:
            return None
        loader: Any = _AliasLoader(real)
        spec = ModuleSpec(name, loader, origin=real.origin)
        spec.submodule_search_locations = real.submodule_search_locations
        return spec


def install_finder() -> None:
    if not any(getattr(finder, "aliases_paddle", False) for finder in sys.meta_path):
        sys.meta_path.insert(0, _AliasFinder())


def alias_in_children() -> None:
    """Puts the folder of our `sitecustomize` first on PYTHONPATH."""
    if os.pathsep in SITE_FOLDER:
        raise RuntimeError(f"child processes cannot find {SITE_FOLDER}: PYTHONPATH cannot hold a '{os.pathsep}'")
    inherited = os.environ.get("PYTHONPATH")
    folders = inherited.split(os.pathsep) if inherited else []
    os.environ["PYTHONPATH"] = os.pathsep.join([SITE_FOLDER, *(folder for folder in folders if folder != SITE_FOLDER)])


def alias_paddle() -> None:
    """From now on, `paddle` and each of its submodules import as the very same module of Piragua.

    Python processes started later inherit this through PYTHONPATH, unless they run with -E, -I or -S.
    """
    loaded = sys.modules.get(ALIAS)
    if loaded is not None and loaded is not sys.modules.get(PACKAGE):
        raise RuntimeError(f"alias_paddle() must come before `import paddle`, but {loaded!r} is already loaded")
    alias_in_children()
    install_finder()
