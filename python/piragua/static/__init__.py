"""Static mode: build a program, then run it."""

from piragua._core import Program, Scope
from piragua._core import Value as Variable
from piragua._missing import missing_name_hook
from piragua.autograd.ir_backward import append_backward, gradients
from piragua.device import device_guard
from piragua.framework.mode import default_main_program, default_startup_program, name_scope, program_guard
from piragua.metric.metrics import accuracy
from piragua.static import nn
from piragua.static.executor import Executor
from piragua.static.inference_models import load_inference_model, normalize_program, save_inference_model
from piragua.static.input_spec import InputSpec
from piragua.static.inputs import create_global_var, data
from piragua.static.io import load, load_program_state, save, set_program_state
from piragua.static.moving_average import ExponentialMovingAverage
from piragua.static.parameters import create_parameter
from piragua.static.places import cpu_places, cuda_places, xpu_places
from piragua.static.scope import global_scope, scope_guard
from piragua.static.serializing import (
    deserialize_persistables,
    deserialize_program,
    load_from_file,
    save_to_file,
    serialize_persistables,
    serialize_program,
)
from piragua.tensor.indexing import with_item_set as setitem

__all__ = [
    "Executor",
    "ExponentialMovingAverage",
    "InputSpec",
    "Program",
    "Scope",
    "Variable",
    "accuracy",
    "append_backward",
    "cpu_places",
    "create_global_var",
    "create_parameter",
    "cuda_places",
    "data",
    "default_main_program",
    "default_startup_program",
    "deserialize_persistables",
    "deserialize_program",
    "device_guard",
    "global_scope",
    "gradients",
    "load",
    "load_from_file",
    "load_inference_model",
    "load_program_state",
    "name_scope",
    "nn",
    "normalize_program",
    "program_guard",
    "save",
    "save_inference_model",
    "save_to_file",
    "scope_guard",
    "serialize_persistables",
    "serialize_program",
    "set_program_state",
    "setitem",
    "xpu_places",
]
__getattr__ = missing_name_hook(__name__)
