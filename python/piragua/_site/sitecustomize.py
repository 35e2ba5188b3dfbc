"""Run by each Python that has this folder on PYTHONPATH: aliases `paddle`, then gives way to any other sitecustomize.

Piragua itself is loaded only when the program imports it, so it sees the environment variables that the program set.
"""

import importlib
import importlib.util
import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _install_alias() -> None:
    spec = importlib.util.spec_from_file_location("_piragua_alias", os.path.join(_FOLDER, os.pardir, "_alias.py"))
    assert spec is not None and spec.loader is not None
    alias = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(alias)
    alias.install_finder()


def _run_hidden_sitecustomize() -> None:
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _FOLDER]
    this = sys.modules.pop(__name__)
    try:
        if importlib.util.find_spec(__name__) is not None:
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, this)


_install_alias()
_run_hidden_sitecustomize()
