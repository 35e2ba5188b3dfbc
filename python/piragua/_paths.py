"""The modules in which Paddle defines a name, where Piragua keeps it in another."""

import importlib.util
import operator
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from piragua._missing import missing_name_hook

# A module of Paddle's, and the public names of what it defines.
_DEFINED_IN = {
    "autograd.saved_tensors_hooks": "autograd.saved_tensors_hooks",
    "base.dygraph.base": "enable_grad grad is_grad_enabled no_grad set_grad_enabled",
    "base.framework": "disable_signal_handler",
    "base.initializer": "nn.initializer.set_global_initializer",
    "batch": "batch",
    "framework.dtype": "finfo iinfo",
    "framework.framework": "get_default_dtype set_default_dtype",
    "nn.initializer.assign": "nn.initializer.Assign",
    "nn.initializer.bilinear": "nn.initializer.Bilinear",
    "nn.initializer.constant": "nn.initializer.Constant",
    "nn.initializer.dirac": "nn.initializer.Dirac",
    "nn.initializer.initializer": "nn.initializer.Initializer nn.initializer.calculate_gain",
    "nn.initializer.kaiming": "nn.initializer.KaimingNormal nn.initializer.KaimingUniform",
    "nn.initializer.lazy_init": "LazyGuard",
    "nn.initializer.normal": "nn.initializer.Normal nn.initializer.TruncatedNormal",
    "nn.initializer.orthogonal": "nn.initializer.Orthogonal",
    "nn.initializer.uniform": "nn.initializer.Uniform",
    "nn.initializer.xavier": "nn.initializer.XavierNormal nn.initializer.XavierUniform",
    "nn.utils.clip_grad_norm_": "nn.utils.clip_grad_norm_",
    "nn.utils.clip_grad_value_": "nn.utils.clip_grad_value_",
    "static.nn.control_flow": "static.nn.case static.nn.cond static.nn.switch_case",
    "tensor.creation": "create_parameter",
    "tensor.manipulation": "tensordot",
    "tensor.to_string": "set_printoptions",
}


def _module_named(name: str) -> ModuleType:
    if name not in sys.modules:
        sys.modules[name] = module = importlib.util.module_from_spec(ModuleSpec(name, None))
        vars(module)["__getattr__"] = missing_name_hook(name)
        parent, _, last = name.rpartition(".")
        # A function of the same name keeps its place.
        vars(sys.modules[parent]).setdefault(last, module)
    return sys.modules[name]


def add_paddles_paths(package: str) -> None:
    """Makes `from paddle.nn.initializer.normal import Normal` and its like work. All modules named must be loaded."""
    for path, names in _DEFINED_IN.items():
        for name in names.split():
            found = operator.attrgetter(name)(sys.modules[package])
            setattr(_module_named(f"{package}.{path}"), name.rpartition(".")[2], found)
