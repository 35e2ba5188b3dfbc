"""The methods that Tensor and Value share."""

from collections.abc import Callable
from typing import Any

from piragua import _core, signal, tensor
from piragua._core import DataType, Tensor, Value
from piragua._typing import Tensor as Operand
from piragua.device import Device, Place
from piragua.device.current import making_beside
from piragua.device.places import accelerator
from piragua.framework.dtype import VarDesc, dtype_name, numpy_dtype
from piragua.framework.patching import extends
from piragua.tensor import indexing
from piragua.tensor._arguments import deliver_new, moved_to, place_of_operand

_DTYPES = {dtype_name(dtype): dtype for dtype in DataType}
_SECOND_NAMES = {
    "char": "int8",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "cfloat": "complex64",
    "cdouble": "complex128",
}


def _add_tensor_functions(cls: Any) -> None:
    for name in tensor.tensor_method_names:
        if not hasattr(cls, name):
            setattr(cls, name, getattr(tensor, name))
    cls.swapaxes = cls.swapdims = tensor.transpose
    cls.stft, cls.istft = signal.stft, signal.istft
    if cls is not Value:  # a Value may be a tensor array
        cls.__getitem__ = indexing.getitem
        cls.__setitem__ = indexing.setitem
    # NumPy then leaves `array + tensor` to our reflected operators.
    cls.__array_priority__ = 100


def _add_conversion(name: str, dtype: DataType) -> None:
    def convert(self: Any) -> Operand:
        return self.astype(dtype)

    convert.__name__, convert.__doc__ = name, f"`astype({dtype})`."
    setattr(Tensor, name, convert)
    setattr(Value, name, convert)


def _require_bool(value: Any) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"requires_grad must be a bool, not {type(value).__name__}")
    return value


def _beside(operand: Any, other: Any) -> Any:
    if not isinstance(other, int | Tensor | Value):
        raise TypeError(f"a shift takes integers and tensors of them, not {type(other).__name__}")
    return _core.beside(tensor.full([], other, operand.dtype), operand) if isinstance(other, int) else other


def _moved_with_marks(source: Any, device: Any) -> Any:
    moved = moved_to(source, device)
    if moved is not source:
        moved.stop_gradient, moved.persistable = source.stop_gradient, source.persistable
    return moved


def _sizes_given(loose: tuple[Any, ...], size: Any) -> Any:
    """`new_zeros(2, 3)` stands for `new_zeros([2, 3])`."""
    if bool(loose) == (size is not None):
        raise TypeError("give the sizes once, by position or as size=")
    return size if not loose else loose[0] if len(loose) == 1 else loose


def name_with_default(cls: Any, make_name: Callable[[Any], str]) -> None:
    """Makes `name` fall back on `make_name`, for the core leaves it empty until it is set."""
    stored = cls.name
    cls.name = property(lambda self: stored.__get__(self, cls) or make_name(self), stored.__set__)


_add_tensor_functions(Tensor)
_add_tensor_functions(Value)
for _name in (*_DTYPES, *_SECOND_NAMES):
    _add_conversion(_name, _DTYPES[_SECOND_NAMES.get(_name, _name)])


@extends(Tensor, Value)
class _SharedMethods:
    def astype(self: Any, dtype: Any) -> Operand:
        """The same object if it has that dtype already, else a converted copy."""
        dtype = _core.to_dtype(dtype)
        return self if dtype == self.dtype else tensor.cast(self, dtype)

    def byte(self: Any) -> Operand:
        """`astype(uint8)`, with numbers out of range wrapping round."""
        is_inexact = tensor.is_floating_point(self) or tensor.is_complex(self)
        return (self.astype(DataType.INT64) if is_inexact else self).astype(DataType.UINT8)

    uint8 = byte

    def type_as(self: Any, other: Any) -> Operand:
        return self.astype(other.dtype)

    def to(
        self: Any,
        *args: Any,
        device: Any = None,
        dtype: Any = None,
        other: Any = None,
        blocking: bool | None = None,
        non_blocking: bool = False,
        copy: bool = False,
    ) -> Operand:
        """Converts to a dtype, a device, or those of another tensor. Later ops see the finished copy."""
        for target in (*args, other):
            if isinstance(target, Tensor | Value):
                dtype, device = target.dtype, target.place
            elif isinstance(target, Place) or (isinstance(target, str) and target.lower() not in _DTYPES):
                device = target
            elif not isinstance(target, bool | None):
                dtype = target.lower() if isinstance(target, str) else target
        result = self if device is None else moved_to(self, device)
        result = result if dtype is None else result.astype(dtype)
        return self.clone() if copy and result is self else result

    def new_full(
        self: Any,
        size: Any,
        fill_value: Any,
        *,
        dtype: Any = None,
        device: Any = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> Operand:
        """A tensor with one value throughout, by default of this one's dtype and on its device."""
        with making_beside(self):
            result = tensor.full(size, fill_value, self.dtype if dtype is None else dtype)
        return deliver_new(result, None, device, requires_grad, pin_memory)

    def new_zeros(self: Any, *sizes: Any, size: Any = None, **options: Any) -> Operand:
        """`new_full` of 0."""
        return self.new_full(_sizes_given(sizes, size), 0, **options)

    def new_ones(self: Any, *sizes: Any, size: Any = None, **options: Any) -> Operand:
        """`new_full` of 1."""
        return self.new_full(_sizes_given(sizes, size), 1, **options)

    new_empty = new_zeros

    @property
    def requires_grad(self: Any) -> bool:
        """The opposite of `stop_gradient`."""
        return not self.stop_gradient

    @requires_grad.setter
    def requires_grad(self: Any, value: bool) -> None:
        self.stop_gradient = not _require_bool(value)

    def requires_grad_(self: Any, requires_grad: bool = True) -> Operand:
        self.requires_grad = requires_grad
        return self

    def apply(self: Any, func: Callable[[Any], Any]) -> Any:
        """`func(self)`, for a tensor that stops gradients."""
        if not self.stop_gradient:
            raise RuntimeError("apply is for tensors that stop gradients; call the function directly instead")
        return func(self)

    def clone(self: Any) -> Operand:
        """A copy that gradients flow through."""
        return tensor.assign(self)

    def dim(self: Any) -> int:
        return self.ndim

    ndimension = dim

    def element_size(self: Any) -> int:
        """Bytes for each element."""
        return numpy_dtype(self.dtype).itemsize

    itemsize = property(element_size)

    def stride(self: Any, dim: int | None = None) -> Any:
        """The steps between neighbours in memory, in elements: along each axis, or along one."""
        if dim is not None and not -self.ndim <= dim < self.ndim:
            raise ValueError(f"stride: a tensor of shape {self.shape} has no axis {dim}")
        return self.strides if dim is None else self.strides[dim]

    @property
    def mT(self: Any) -> Operand:
        """The last two axes swapped."""
        if self.ndim < 2:
            raise ValueError(f"mT needs at least two axes, but the shape is {self.shape}")
        return tensor.transpose(self, [*range(self.ndim - 2), self.ndim - 1, self.ndim - 2])

    @property
    def T(self: Any) -> Operand:
        """All axes in reverse order."""
        return self if self.ndim < 2 else tensor.transpose(self, list(reversed(range(self.ndim))))

    @property
    def place(self: Any) -> Place:
        return place_of_operand(self)

    def cpu(self: Any) -> Operand:
        return _moved_with_marks(self, "cpu")

    def cuda(self: Any, device_id: int | None = None, blocking: bool = True) -> Operand:
        """This tensor on a GPU or, as in Paddle, on a device of the current type."""
        return _moved_with_marks(self, accelerator(device_id))

    def pin_memory(self: Any, blocking: bool = True) -> Operand:
        """This tensor in the host's memory, on a machine with a GPU."""
        return deliver_new(self, None, None, False, pin_memory=True)

    @property
    def device(self: Any) -> Device:
        return Device(self.place)

    def get_device(self: Any) -> int:
        """The device's number; -1 for the CPU."""
        return -1 if self.place.is_cpu_place() else self.place.get_device_id()

    @property
    def is_cuda(self: Any) -> bool:
        return self.place.is_gpu_place()

    @property
    def type(self: Any) -> Any:
        """The kind of storage; every tensor here is dense."""
        return VarDesc.VarType.DENSE_TENSOR

    def is_dense(self: Any) -> bool:
        return True

    def is_sparse(self: Any) -> bool:
        return False

    is_sparse_coo = is_sparse_csr = is_selected_rows = is_dist = is_sparse

    def __pos__(self: Any) -> Operand:
        return self

    def __lshift__(self: Any, other: Any) -> Operand:
        return tensor.bitwise_left_shift(self, _beside(self, other))

    def __rshift__(self: Any, other: Any) -> Operand:
        return tensor.bitwise_right_shift(self, _beside(self, other))

    def __rlshift__(self: Any, other: Any) -> Operand:
        return _beside(self, other) << self

    def __rrshift__(self: Any, other: Any) -> Operand:
        return _beside(self, other) >> self
