"""The switches of a `Config` that tune Paddle's engines and passes. They are remembered, and change nothing."""

import inspect
from typing import Any

from piragua.inference.kinds import PrecisionType

# What each getter returns until a switch sets it.
DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(
        """glog_info_disabled new_ir_enabled onednn_int8_enabled onnxruntime_enabled openvino_engine_enabled
        shape_range_info_collected specify_input_name tensorrt_dla_enabled tensorrt_dynamic_shape_enabled
        tensorrt_engine_enabled tensorrt_explicit_quantization_enabled tensorrt_inspector_enabled
        tensorrt_varseqlen_enabled trt_allow_build_at_runtime tuned_tensorrt_dynamic_shape
        use_feed_fetch_ops_enabled""".split(),
        False,
    ),
    "fraction_of_gpu_memory_for_pool": 0.0,
    "gpu_device_id": 0,
    "ir_optim": True,
    "memory_pool_init_size_mb": 100,
    "onednn_enabled": True,
    "shape_range_info_path": "",
    "tensorrt_optimization_level": 3,
    "tensorrt_precision_mode": PrecisionType.Float32,
    "xpu_device_id": 0,
}

# A switch, its parameters, and the getters that it sets: to True, or to what follows "=", a parameter or False.
_SWITCHES = """
collect_shape_range_info(path): shape_range_info_collected shape_range_info_path=path
delete_pass(name):
disable_glog_info(): glog_info_disabled
disable_onednn(): onednn_enabled=False
disable_onednn_fc_passes():
disable_onnxruntime(): onnxruntime_enabled=False
enable_cinn():
enable_custom_passes(passes? custom_pass_only?):
enable_low_precision_io(x?):
enable_memory_optim(x?):
enable_new_executor(x?):
enable_new_ir(x?): new_ir_enabled=x
enable_onednn(): onednn_enabled
enable_onednn_bfloat16():
enable_onednn_int8(onednn_int8_enabled_op_types?): onednn_int8_enabled
enable_onnxruntime(): onnxruntime_enabled
enable_openvino_engine(inference_precision?): openvino_engine_enabled
enable_ort_optimization():
enable_profile():
enable_save_optim_model(save_optimized_model?):
enable_tensorrt_dla(dla_core?): tensorrt_dla_enabled
enable_tensorrt_engine(workspace_size? max_batch_size? min_subgraph_size? precision_mode? use_static? \
    use_calib_mode? use_cuda_graph?): tensorrt_engine_enabled tensorrt_precision_mode=precision_mode
enable_tensorrt_explicit_quantization(): tensorrt_explicit_quantization_enabled
enable_tensorrt_inspector(inspector_serialize?): tensorrt_inspector_enabled
enable_tensorrt_memory_optim(engine_memory_sharing? sharing_identifier?):
enable_tensorrt_varseqlen(): tensorrt_varseqlen_enabled
enable_tuned_tensorrt_dynamic_shape(shape_range_info_path? allow_build_at_runtime?): tuned_tensorrt_dynamic_shape \
    shape_range_info_path=shape_range_info_path trt_allow_build_at_runtime=allow_build_at_runtime
exp_disable_mixed_precision_ops(ops):
exp_disable_tensorrt_dynamic_shape_ops(x):
exp_disable_tensorrt_ops(ops):
exp_disable_tensorrt_subgraph(names):
exp_enable_mixed_precision_ops(ops):
exp_enable_use_cutlass():
exp_sparse_conv_using_buffer(kernels strides):
exp_specify_tensorrt_subgraph_precision(fp16 int8 bf16):
load_ipu_config(config_path):
mark_trt_engine_outputs(output_tensor_names?):
set_bfloat16_op(ops):
set_ipu_config(ipu_enable_fp16? ipu_replica_num? ipu_available_memory_proportion? ipu_enable_half_partial? \
    ipu_enable_model_runtime_executor?):
set_ipu_custom_info(ipu_custom_ops_info? ipu_custom_patterns?):
set_onednn_cache_capacity(capacity?):
set_onednn_op(ops):
set_optim_cache_dir(path):
set_optimization_level(opt_level?):
set_tensorrt_optimization_level(level): tensorrt_optimization_level=level
set_trt_dynamic_shape_info(min_input_shape? max_input_shape? optim_input_shape? disable_trt_plugin_fp16?): \
    tensorrt_dynamic_shape_enabled
set_xpu_device_id(device_id?): xpu_device_id=device_id
switch_ir_debug(x? passes?):
switch_ir_optim(x?): ir_optim=x
switch_specify_input_names(x?): specify_input_name=x
switch_use_feed_fetch_ops(x?): use_feed_fetch_ops_enabled=x
use_optimized_model(x?):
"""


def _switch(parameters: list[str], effects: list[str]) -> Any:
    kind, required = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
    signature = inspect.Signature(
        [inspect.Parameter(name.rstrip("?"), kind, default=None if "?" in name else required) for name in parameters]
    )

    def switch(self: Any, *arguments: Any, **keywords: Any) -> None:
        """Has no effect on how a model runs."""
        given = {"": True, "False": False, **signature.bind(*arguments, **keywords).arguments}
        for getter, _, source in (effect.partition("=") for effect in effects):
            is_flag = isinstance(DEFAULTS[getter], bool)
            self._settings[getter] = bool(given.get(source, True)) if is_flag else given.get(source, DEFAULTS[getter])

    shown = signature.replace(parameters=[inspect.Parameter("self", kind), *signature.parameters.values()])
    vars(switch)["__signature__"] = shown
    return switch


def _getter(name: str) -> Any:
    return lambda self: self._settings[name]


def add_switches(config: type) -> None:
    """Gives the class each switch and each getter, those of oneDNN under its former name too."""
    methods: dict[str, Any] = {name: _getter(name) for name in DEFAULTS}
    for line in _SWITCHES.strip().splitlines():
        name, _, rest = line.partition("(")
        parameters, _, effects = rest.partition("):")
        methods[name] = _switch(parameters.split(), effects.split())
        if "onednn" in name:
            methods[name.replace("onednn", "mkldnn")] = _switch(
                parameters.replace("onednn", "mkldnn").split(), effects.split()
            )
    for name, method in methods.items():
        setattr(config, name, method)
        if name in DEFAULTS:
            setattr(config, name.replace("onednn", "mkldnn"), method)


class PassBuilder:
    """A list of the names of Paddle's passes, which starts empty and is never run."""

    def __init__(self) -> None:
        self._passes: list[str] = []
        self._analysis_passes: list[str] = []

    def all_passes(self) -> list[str]:
        return list(self._passes)

    def analysis_passes(self) -> list[str]:
        return list(self._analysis_passes)

    def set_passes(self, passes: list[str]) -> None:
        self._passes = list(passes)

    def append_pass(self, name: str) -> None:
        self._passes.append(name)

    def append_analysis_pass(self, name: str) -> None:
        self._analysis_passes.append(name)

    def insert_pass(self, index: int, name: str) -> None:
        self._passes.insert(index, name)

    def delete_pass(self, name: str) -> None:
        self._passes = [each for each in self._passes if each != name]

    def turn_on_debug(self) -> None:
        """Has no effect."""

    def debug_string(self) -> str:
        return "".join(f"{name}\n" for name in self._passes)
