"""The op table: one module of rows for each family of ops."""

import importlib
import pkgutil

_MODULES = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
ROWS = [row for module in _MODULES for row in getattr(module, "ROWS", [])]
