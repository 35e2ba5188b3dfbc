"""Which model a predictor runs, and where."""

import copy
import operator
import os
import warnings
from types import SimpleNamespace
from typing import Any

from piragua._core import SavedModel
from piragua.device import CPUPlace, CustomPlace, IPUPlace, Place
from piragua.inference.kinds import PrecisionType
from piragua.inference.switches import DEFAULTS, PassBuilder, add_switches
from piragua.static.model_files import find_files, read_files


class XpuConfig(SimpleNamespace):
    """Takes any setting. Only `device_id` has an effect."""


def _buffer(contents: str | bytes, size: int) -> bytes:
    whole = contents.encode() if isinstance(contents, str) else bytes(contents)
    # The size of a text may have been counted in characters.
    if size not in (len(contents), len(whole)) and not 0 <= size < len(whole):
        raise ValueError(f"set_model_buffer: a size of {size} was given for {len(whole)} bytes")
    return whole if size == len(contents) else whole[:size]


def _warn_of(precision: PrecisionType) -> None:
    if precision != PrecisionType.Float32:
        warnings.warn(
            f"a model runs in the dtypes that it was saved in, not as {PrecisionType(precision).name}", stacklevel=3
        )


class Config:
    """`Config(path)` takes a folder, a prefix or either file; `Config(a, b)` the two files, or a folder and a prefix.

    It also has all of Paddle's switches for tuning engines and passes, which have no effect.
    """

    Precision = PrecisionType
    Float32, Int8, Half, Bfloat16 = PrecisionType

    def __init__(self, model: Any = None, parameters: Any = None, /) -> None:
        self._folder = self._program_file = self._parameters_file = ""
        self._buffers: tuple[bytes, bytes] | None = None
        self._device, self._custom_index = "cpu", 0
        self._threads: int | None = None
        self._settings = dict(DEFAULTS)
        self._passes, self._xpu = PassBuilder(), XpuConfig()
        if isinstance(model, Config):
            vars(self).update(copy.deepcopy(vars(model)))
        elif model is not None:
            self.set_model(model, parameters)

    def set_model(self, model: Any, parameters: Any = None, /) -> None:
        self._buffers, path = None, os.fsdecode(model)
        if parameters is None:
            self._folder, self._program_file, self._parameters_file = path, "", ""
        elif os.path.isdir(path):
            prefix = os.path.join(path, os.fsdecode(parameters))
            is_legacy = os.path.exists(f"{prefix}.pdmodel") and not os.path.exists(f"{prefix}.json")
            self.set_model(f"{prefix}.pdmodel" if is_legacy else f"{prefix}.json", f"{prefix}.pdiparams")
        else:
            self._folder, self._program_file, self._parameters_file = "", path, os.fsdecode(parameters)

    def set_prog_file(self, path: Any, /) -> None:
        self._buffers, self._program_file = None, os.fsdecode(path)

    def set_params_file(self, path: Any, /) -> None:
        self._buffers, self._parameters_file = None, os.fsdecode(path)

    def set_model_buffer(self, program: Any, program_size: int, parameters: Any, parameters_size: int, /) -> None:
        """Takes the contents of the two files."""
        self._buffers = _buffer(program, program_size), _buffer(parameters, parameters_size)

    def model_dir(self) -> str:
        return self._folder

    def prog_file(self) -> str:
        return self._program_file

    def params_file(self) -> str:
        return self._parameters_file

    def model_from_memory(self) -> bool:
        return self._buffers is not None

    def set_cpu_math_library_num_threads(self, count: int, /) -> None:
        """The most threads that a run may use. Without it, a run uses all that the process has."""
        self._threads = max(1, operator.index(count))

    def cpu_math_library_num_threads(self) -> int:
        """Paddle's default, 1, until it is set."""
        return self._threads or 1

    def enable_use_gpu(
        self, memory_pool_init_size_mb: int, device_id: int = 0, precision_mode: PrecisionType = PrecisionType.Float32
    ) -> None:
        """If the GPU is absent, making a predictor is an error. The pool grows as it is needed."""
        _warn_of(precision_mode)
        self._device = "gpu"
        self._settings.update(memory_pool_init_size_mb=memory_pool_init_size_mb, gpu_device_id=device_id)

    def disable_gpu(self) -> None:
        if self.use_gpu():
            self._device = "cpu"

    def enable_xpu(self, *arguments: Any, **keywords: Any) -> None:
        self._device = "xpu"

    def enable_ipu(self, *arguments: Any, **keywords: Any) -> None:
        self._device = "ipu"

    def enable_custom_device(
        self, device_type: str, device_id: int = 0, precision: PrecisionType = PrecisionType.Float32
    ) -> None:
        _warn_of(precision)
        self._device, self._custom_index = device_type, device_id

    def use_gpu(self) -> bool:
        return self._device == "gpu"

    def use_xpu(self) -> bool:
        return self._device == "xpu"

    def set_xpu_config(self, config: XpuConfig, /) -> None:
        self._xpu = config
        self._settings["xpu_device_id"] = getattr(config, "device_id", self._settings["xpu_device_id"])

    def xpu_config(self) -> XpuConfig:
        return self._xpu

    def pass_builder(self) -> PassBuilder:
        return self._passes

    def summary(self) -> str:
        """A table of the settings that have an effect."""
        rows = {
            "model": "in memory" if self._buffers else self._program_file or self._folder,
            "params_file": "" if self._buffers else self._parameters_file,
            "device": self._device,
            "cpu_math_thread": self._threads or "all",
        }
        return "".join(f"{name:<16} {value}\n" for name, value in rows.items() if value)

    def _place(self) -> Place:
        if self._device in ("cpu", "ipu"):
            return CPUPlace() if self._device == "cpu" else IPUPlace()
        return CustomPlace(self._device, self._settings.get(f"{self._device}_device_id", self._custom_index))

    def _read_model(self) -> SavedModel:
        if self._buffers is not None:
            return SavedModel.parse(*self._buffers)
        if not self._program_file and not self._folder:
            raise ValueError("the Config names no model; give it one with set_model")
        if os.path.isfile(self._program_file) and self._parameters_file:
            return read_files(self._program_file, self._parameters_file)
        program, parameters = find_files(self._program_file or self._folder)
        return read_files(program, self._parameters_file or parameters)


add_switches(Config)
