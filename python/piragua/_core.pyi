"""The compiled core. The rest of the package gives it Paddle's names and signatures."""

import enum
from collections.abc import Callable, Sequence
from typing import Any

import numpy.typing as npt

from piragua._methods.signatures import TensorMethods, ValueMethods

class DataType(enum.Enum):
    BOOL = ...
    UINT8 = ...
    INT8 = ...
    INT16 = ...
    INT32 = ...
    INT64 = ...
    FLOAT16 = ...
    BFLOAT16 = ...
    FLOAT32 = ...
    FLOAT64 = ...
    COMPLEX64 = ...
    COMPLEX128 = ...

class InternalError(Exception):
    """A bug in Piragua."""

class Op:
    """A registered op, called with its parameters by position or by name.

    It runs at once, unless an argument is a Value, or no argument is a Tensor and a program is being built: then it
    is appended to that program. It returns its one result or a list of them; an op whose only effect is to update
    operands returns those very objects instead.

    A `dtype` is a DataType, a name or a NumPy dtype. `ints` and `sizes` take one integer or a sequence. `sizes` and
    `scalar` also take tensors, alone or in the sequence. A Python or NumPy number given as a tensor becomes a 0-d
    tensor by Paddle's scalar rule, against the last real tensor of the call; a NumPy array is converted as it is.
    """

    name: str
    signature: str
    is_structural: bool
    is_primitive: bool
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

ops: dict[str, Op]

class Size(list[int]):
    """The shape of an eager tensor. So are its slices."""

class _Operand:
    """What Tensor and Value share; it is not a class at run time.

    The operators call add, subtract, multiply, divide, floor_divide, remainder, elementwise_pow, matmul, bitwise_and,
    bitwise_or, bitwise_xor, bitwise_not, abs, negative and the six comparisons. With a Python number, `+ - * /` call
    scale where Paddle does, and `**` calls pow. The package adds all other methods, `__getitem__` among them;
    `_methods/signatures.pyi` has their types.
    """

    stop_gradient: bool
    persistable: bool
    name: str
    @property
    def shape(self) -> list[int]: ...
    @property
    def dtype(self) -> DataType: ...
    @property
    def ndim(self) -> int: ...
    def __getattr__(self, name: str) -> Any: ...
    def __getitem__(self, index: Any) -> Any: ...
    def __setitem__(self, index: Any, value: Any) -> None: ...
    def __add__(self, other: Any) -> Any: ...
    def __radd__(self, other: Any) -> Any: ...
    def __sub__(self, other: Any) -> Any: ...
    def __rsub__(self, other: Any) -> Any: ...
    def __mul__(self, other: Any) -> Any: ...
    def __rmul__(self, other: Any) -> Any: ...
    def __truediv__(self, other: Any) -> Any: ...
    def __rtruediv__(self, other: Any) -> Any: ...
    def __floordiv__(self, other: Any) -> Any: ...
    def __mod__(self, other: Any) -> Any: ...
    def __pow__(self, other: Any) -> Any: ...
    def __rpow__(self, other: Any) -> Any: ...
    def __matmul__(self, other: Any) -> Any: ...
    def __and__(self, other: Any) -> Any: ...
    def __or__(self, other: Any) -> Any: ...
    def __xor__(self, other: Any) -> Any: ...
    def __eq__(self, other: Any) -> Any: ...
    def __ne__(self, other: Any) -> Any: ...
    def __lt__(self, other: Any) -> Any: ...
    def __le__(self, other: Any) -> Any: ...
    def __gt__(self, other: Any) -> Any: ...
    def __ge__(self, other: Any) -> Any: ...
    def __neg__(self) -> Any: ...
    def __invert__(self) -> Any: ...
    def __hash__(self) -> int: ...

class Tensor(_Operand, TensorMethods):
    """An eager tensor. It may be subclassed, and takes attributes and weak references."""

    grad: Tensor | None
    def __init__(self, source: Tensor | npt.NDArray[Any]) -> None:
        """A new leaf that stops gradients, on a tensor's storage or a copy of an array. The package adds forms."""
    @property
    def offset(self) -> int:
        """In bytes."""
    @property
    def strides(self) -> list[int]: ...
    @property
    def _device(self) -> Device | None: ...
    @property
    def is_leaf(self) -> bool: ...
    @property
    def inplace_version(self) -> int: ...
    def numpy(self) -> npt.NDArray[Any]:
        """A row-major copy; bfloat16 crosses as uint16."""
    def data_ptr(self) -> int: ...
    def is_contiguous(self) -> bool: ...
    def detach(self) -> Tensor: ...
    def _take_history(self, source: Tensor) -> None: ...
    def _make_row_major(self) -> None:
        """Moves to a row-major copy."""
    def _is_borrowed(self) -> bool:
        """Whether another library owns the memory."""
    def _is_shared_buffer_with(self, other: Tensor) -> bool: ...
    def retain_grads(self) -> None: ...
    def _alias(self, dtype: DataType, shape: Sequence[int], strides: Sequence[int]) -> Tensor | None: ...
    def _rebind(self, source: Tensor) -> None:
        """Shares the storage, dtype and shape of `source` from now on."""

def from_numpy(array: npt.NDArray[Any]) -> Tensor:
    """A copy of an array of any strides and byte order; uint16 is read as bfloat16."""

def from_dlpack(source: Any) -> Tensor:
    """Shares the memory if it is writable and aligned, and no stride is negative; copies it otherwise."""

def to_dlpack(tensor: Tensor) -> Any:
    """An object with `__dlpack__`, on the tensor's memory."""

def record_custom(
    name: str,
    inputs: Sequence[Tensor],
    results: Sequence[Tensor],
    backward: Callable[[list[Tensor | None], list[Tensor]], Sequence[Tensor | None]],
) -> list[Tensor]:
    """Views of `results` with a history. `backward` takes their cotangents, and their histories without elements."""

def maker_of(tensor: Tensor) -> str: ...
def set_packer(pack: Callable[[Tensor], Callable[[], Tensor]] | None) -> None:
    """For this thread. The caller must keep `pack` alive while it is set."""

class HookHandle:
    def remove(self) -> bool:
        """Whether the hook was still there."""

def add_hook(tensor: Tensor, hook: Callable[[Tensor], Tensor | None]) -> HookHandle: ...
def backward(tensors: Sequence[Tensor], cotangents: Sequence[Tensor | None], retain_graph: bool) -> None:
    """Adds to the `grad` of every leaf that needs one. A missing cotangent is all ones."""

def grad(
    outputs: Sequence[Tensor],
    cotangents: Sequence[Tensor | None],
    inputs: Sequence[Tensor],
    blocked: Sequence[Tensor],
    retain_graph: bool,
    create_graph: bool,
) -> list[Tensor | None]: ...
def is_grad_enabled() -> bool: ...
def set_grad_enabled(enabled: bool) -> None:
    """For this thread. In static mode, values made while it is off stop gradients."""

def seed(value: int) -> None: ...
def random_state() -> tuple[int, int]: ...
def set_random_state(state: tuple[int, int]) -> None: ...
def set_default_dtype(dtype: DataType) -> None: ...
def default_dtype() -> DataType: ...
def to_dtype(dtype: Any) -> DataType:
    """Reads a dtype as ops do; "uint16" is bfloat16."""

class Value(_Operand, ValueMethods):
    """A value of a program. Unknown sizes read as -1. One value is one Python object, which takes attributes.

    `name` is empty until it is set, except for inputs. A persistable value is kept in the scope under its name.
    """

    @property
    def id(self) -> int:
        """Shared with the value's twins in clones of its program."""
    @property
    def program(self) -> Program: ...
    def is_dense_tensor_array_type(self) -> bool: ...
    def is_same(self, other: Value) -> bool: ...
    def get_defining_op(self) -> Operation | None: ...

class Operation:
    def name(self) -> str:
        """The registered name, without a dialect."""
    def operands_source(self) -> list[Value]: ...
    def results(self) -> list[Value]: ...
    def attrs(self) -> dict[str, Any]: ...

class Program:
    """It takes attributes and weak references. `str()` gives the text form.

    Three structural ops connect it with the outside, and always go to its top block, in Paddle's order:
    `data(name, shape, dtype)` is fed, or read from the scope if it is persistable and unfed; `parameter(name, shape,
    dtype)` is read from the scope, and is persistable; `set_parameter(value, name)` writes the scope. A persistable
    input of another program that is used as an operand is declared again in this one.
    """

    role: str
    """"forward", "backward" or "optimize": stamped on new ops. A clone for testing keeps only the first."""

    def __init__(self) -> None: ...
    @staticmethod
    def parse(text: str) -> Program: ...
    def verify(self) -> None: ...
    def operations(self) -> list[Operation]:
        """Those of the top block."""
    def find(self, name_or_twin: str | Value) -> Value | None:
        """A value of the top block, by its name or by its twin in the original or a clone."""
    def _clone(self, for_test: bool) -> Program:
        """Python attributes of the program and of its values are not copied."""
    def gradients(
        self,
        targets: Sequence[Value],
        cotangents: Sequence[Value | None],
        inputs: Sequence[Value],
        blocked: Sequence[Value],
    ) -> list[Value | None]:
        """Appends one `grad` op. An input that stops gradients, or that no target depends on, gives None."""
    def while_loop(
        self,
        condition: Value,
        initial: Sequence[Value],
        trace: Callable[[list[Value]], tuple[Value, Sequence[Value]]],
        memory_budget: int | None,
    ) -> list[Value]:
        """`trace` gets fresh arguments and returns (next condition, next values). If it raises, nothing is added."""
    def branch(
        self, condition: Value, trace: Callable[[bool], None], results: Callable[[bool], Sequence[Value]]
    ) -> list[Value]:
        """`trace` is called for the true side and the false one, and then `results` says what each of them gives."""

def set_tracing(program: Program | None, hook: Callable[[str, list[Any]], Any] | None) -> tuple[Any, Any]:
    """This thread's ops go to `hook`, and its own to `program`. The caller keeps both alive. Returns the last pair."""

def parameters_of(op: str) -> list[tuple[str, str]]:
    """Each name with its kind: "tensor", "updated", "scalar", "sizes" or "fixed"."""

def is_view_op(op: str) -> bool: ...
def forget_size(value: Value, axis: int) -> None: ...
def set_needs_gradient(value: Value) -> None:
    """Unlike `stop_gradient = False`, it leaves the value cut off from its operands if it was."""

def emit_failure(program: Program, problem: str) -> None: ...
def gradient_state(tensor: Tensor) -> int:
    """1 for no gradient, 2 for one that a trace has cleared, and 4 for any other."""

def has_history_or_hooks(tensor: Tensor) -> bool: ...

class Guards:
    """It borrows the objects in its arguments."""

    def __init__(self, slots: list[Any], entries: list[Any], missing: Any) -> None: ...
    def match(self, arguments: list[Tensor]) -> list[Tensor] | None: ...

class TracedFunction:
    def __init__(
        self,
        program: Program,
        outputs: list[Value],
        saved: list[Value],
        updated: list[Value],
        gradients: list[Any],
        is_differentiable: bool,
    ) -> None: ...
    def run(self, slots: list[Tensor]) -> list[Tensor] | None:
        """None, with nothing done, if a tensor that it writes overlaps another."""

def write_paddles_program(
    program: Program, inputs: Sequence[Value], outputs: Sequence[Value]
) -> tuple[bytes, list[str]]:
    """PIR JSON, and the names of the parameters that it declares."""

def read_paddles_program(text: bytes, source: str) -> Program: ...
def final_values(program: Program) -> list[Value]:
    """What a forward program computes and does not use. Nothing if it trains or initialises."""

def set_building(program: Program | None) -> None:
    """Chooses the program that ops are appended to, for the whole process; None is eager mode."""

def building() -> Program | None: ...

class Scope:
    def __init__(self) -> None: ...
    def get(self, name: str) -> Tensor | None:
        """A copy."""
    def set(self, name: str, value: Tensor) -> None: ...
    def erase(self, name: str) -> None: ...
    def names(self) -> list[str]: ...

class Executor:
    """Runs programs with the GIL released. `mode` is "fused", "unfused" (one kernel for each primitive) or
    "interpreted" (the unfused primitives on the scalar interpreter)."""

    def __init__(self, mode: str = "fused", device: Device | None = None) -> None: ...
    def run(
        self,
        program: Program,
        feeds: dict[str, Tensor | npt.NDArray[Any]],
        fetches: Sequence[Value],
        scope: Scope,
        return_numpy: bool,
    ) -> list[Any]:
        """Fetches may be twins from a clone. Unknown feeds are passed over; a missing one is a KeyError."""
    def stages(
        self, program: Program, feeds: dict[str, Tensor | npt.NDArray[Any]], fetches: Sequence[Value], scope: Scope
    ) -> dict[str, str]:
        """The text after each stage of the pipeline, in order. Nothing runs."""
    def clear(self) -> None:
        """Forgets what it compiled."""

def find_model(path: bytes) -> tuple[bytes, bytes]:
    """The files of the program and of the parameters; the second is empty if there is none."""

class SavedModel:
    """A program in Paddle's own terms, with its weights."""

    @staticmethod
    def read(program_file: bytes, parameters_file: bytes) -> SavedModel: ...
    @staticmethod
    def parse(program: bytes, parameters: bytes) -> SavedModel: ...
    @staticmethod
    def of_program(
        program: Program, inputs: Sequence[Value], outputs: Sequence[Value], weight_named: Callable[[str], Tensor]
    ) -> SavedModel: ...
    def to_program(self) -> tuple[Program, list[tuple[str, Value]], list[tuple[str, Value]], dict[str, Tensor]]:
        """The program, its named inputs and outputs, and the weights, which share this model's memory."""
    def write(self, prefix: bytes) -> None: ...

class Predictor:
    def __init__(self, model: SavedModel, device: Device | None = None) -> None: ...
    def clone(self) -> Predictor: ...
    def inputs(self) -> list[tuple[str, DataType, list[int]]]: ...
    def outputs(self) -> list[tuple[str, DataType, list[int]]]: ...
    def run(self, feeds: dict[str, Tensor]) -> list[Tensor]:
        """Releases the GIL."""

def extract(program: Program, inputs: Sequence[Value], outputs: Sequence[Value], keeps_forward: bool) -> Program:
    """A clone in test mode of what the outputs need, or of every forward op, with `inputs` as its feeds."""

def splice(
    target: Program, source: Program, pairs: Sequence[tuple[Value, Value]], outputs: Sequence[Value]
) -> list[Value]:
    """Appends `source`, with a value of `target` paired to each of its inputs. Returns the twins of `outputs`."""

def changed_inputs(program: Program) -> list[Value]: ...

class Inspection:
    """A predictor that notes which of the model's ops go into each kernel. In recorded steps and in errors, the lines
    of the files "op" and "kernel" are their numbers."""

    def __init__(self, model: SavedModel) -> None: ...
    @staticmethod
    def without_weights(program_file: bytes) -> Inspection: ...
    @property
    def predictor(self) -> Predictor: ...
    def op_counts(self) -> dict[str, int]: ...
    def text(self) -> str: ...
    def run(self, feeds: dict[str, Tensor]) -> None: ...
    def stages(self, feeds: dict[str, Tensor]) -> dict[str, str]: ...
    def kernels(self) -> list[tuple[str, int, list[int]]]:
        """Those compiled so far, as the fields of `cli.graph.Kernel`."""
    def graph(self, feeds: dict[str, Tensor]) -> tuple[Any, list[Any]]:
        """The top block and the outputs, with the sizes that follow from `feeds`, as `cli.graph` reads them."""

class DeviceEvent:
    def has_happened(self) -> bool: ...
    def wait(self) -> None: ...
    def milliseconds_until(self, end: DeviceEvent) -> float: ...

class Device:
    """A device of a plug-in; `is` compares two. Wherever one is taken or given, None is the host."""

    @staticmethod
    def get(type: str, index: int) -> Device:
        """An absent one is a ValueError that gives the reason."""
    @staticmethod
    def count(type: str) -> int: ...
    @staticmethod
    def installed_types() -> list[str]: ...
    @staticmethod
    def opened() -> list[Device]: ...
    @property
    def type(self) -> str: ...
    @property
    def index(self) -> int: ...
    @property
    def name(self) -> str: ...
    def properties(self) -> dict[str, Any]: ...
    def memory(self) -> dict[str, int]:
        """Bytes: allocated, peak_allocated, reserved and peak_reserved."""
    def counters(self) -> dict[str, int]:
        """Totals: allocations, copies_to_device, copies_to_host, synchronizations, compilations, launches,
        library_calls and replays."""
    def reset_peak_allocated(self) -> None: ...
    def reset_peak_reserved(self) -> None: ...
    def empty_cache(self) -> None: ...
    def synchronize(self) -> None: ...
    def record_event(self) -> DeviceEvent: ...

def current_device() -> Device | None:
    """Where this thread makes new tensors: that of its `MakingOn`, or else that of the process."""

def set_current_device(device: Device | None) -> Device | None:
    """Returns the one before."""

class MakingOn:
    def __init__(self, device: Device | None) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...

def copy_here(source: Tensor | npt.NDArray[Any]) -> Tensor:
    """A new leaf on the current device. `from_numpy` makes one on the host."""

def transfer(tensor: Tensor, device: Device | None) -> Tensor:
    """The same tensor if it is there, or else a copy that gradients flow through."""

def beside(tensor: Any, other: Any) -> Any:
    """`transfer` to the device of `other`. Nothing is done in a trace, or unless both are eager tensors."""

def ops_without_device_form() -> list[str]:
    """The external ops that a device leaves to the host."""

def ops_run_through_host() -> list[tuple[str, str]]:
    """Those that have run so far, each after the op that it came from."""

class KernelCollection:
    """Kernels whose CUDA source can be compiled without a GPU."""

    def __init__(self) -> None: ...
    def gather(self, show: Callable[[], Any]) -> None:
        """Takes the kernels of each program whose stages `show` asks for."""
    def cuda_source(self) -> str: ...

def cuda_source_of_external_ops() -> str: ...
def connect_ranks(library: bytes, timeout: float, /) -> tuple[int, int, int]: ...
def new_group(members: list[int], timeout: float, /) -> int: ...
def distributed_counters() -> dict[str, int]: ...

class GradientExchange:
    def __init__(self, parameters: Sequence[Tensor], group: int, bucket_bytes: int, last_bytes: int, /) -> None: ...
    def expect(self, expects: bool = True) -> None: ...
    def finish(self) -> list[int]: ...
    @property
    def was_reached(self) -> bool: ...

def counters() -> dict[str, int]:
    """Totals for this process: programs_compiled, kernels_compiled, kernels_loaded (from disk), kernels_launched,
    calls_through_host, system_allocations, bytes_in_use, and peak_bytes since `reset_peak_bytes`."""

def reset_peak_bytes() -> None: ...
def thread_count() -> int: ...
def set_thread_count(count: int) -> None: ...
def auto_cast_state() -> Any:
    """This thread's `amp.policy.Policy`, which is hashable; None unless ops are being cast."""

def set_auto_cast_state(state: Any) -> None: ...
def record_steps(is_on: bool) -> None:
    """Whether the steps that programs take, on any thread, are timed and kept."""

def take_recorded_steps() -> tuple[list[tuple[str, str, int, int, int, str, int]], int]:
    """Rows of (kind, op, start, end, thread, file, line), in `time.monotonic_ns`, and how many more did not fit."""
