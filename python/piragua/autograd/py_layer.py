"""Functions whose gradients the user writes in Python."""

from collections.abc import Callable
from typing import Any

from piragua import _C_ops, _core
from piragua._core import Tensor
from piragua.autograd.grad_mode import no_grad
from piragua.autograd.packing import pack
from piragua.framework.dtype import COMPLEX_TYPES, FLOAT_TYPES
from piragua.framework.mode import require_dynamic_mode
from piragua.framework.tracing import refuse_in_trace


def _tensors_in(item: Any) -> list[Tensor]:
    return [each for each in (item if isinstance(item, list | tuple) else [item]) if isinstance(each, Tensor)]


def _replace_tensors(item: Any, replace: Callable[[Tensor], Any]) -> Any:
    if isinstance(item, Tensor):
        return replace(item)
    if not isinstance(item, list | tuple):
        return item
    parts = [_replace_tensors(each, replace) for each in item]
    return type(item)(*parts) if hasattr(item, "_fields") else type(item)(parts)


def _is_among(tensor: Tensor, tensors: Any) -> bool:
    return any(tensor is other for other in tensors)


class _Saved:
    """A tensor that `forward` left for `backward`."""

    def __init__(self, tensor: Tensor, results: list[Tensor]) -> None:
        self._result_index = next((index for index, result in enumerate(results) if result is tensor), None)
        # A result's history holds this object, so it is given back only while backward runs.
        self._history: Tensor | None = tensor if self._result_index is None else None
        self._version = tensor.inplace_version
        self._unpack = pack(tensor.detach())
        self._contents = None if self._unpack else tensor.detach()
        if self._unpack and self._history is not None and (tensor.stop_gradient or not tensor.is_leaf):
            self._history = _with_history(_C_ops.full((), 0, tensor.dtype), tensor)

    def restore(self, histories: list[Tensor]) -> Tensor:
        contents: Any = self._unpack() if self._unpack else self._contents
        if not self._unpack and contents.inplace_version != self._version:
            raise RuntimeError("a tensor that was given to save_for_backward was changed in place afterwards")
        if self._history is None:
            return _with_history(contents, histories[self._result_index or 0]) if histories else contents.detach()
        is_itself = not self._unpack or (self._history.is_leaf and not self._history.stop_gradient)
        return self._history if is_itself else _with_history(contents, self._history)


def _with_history(contents: Tensor, history: Tensor) -> Tensor:
    tensor = contents.detach()
    tensor._take_history(history)
    tensor._rebind(contents)
    return tensor


class PyLayerContext:
    """What `forward` hands on to `backward`. It takes attributes of any name too."""

    def __init__(self) -> None:
        self.container: tuple[Any, ...] = ()
        self.not_inplace_tensors: tuple[Tensor, ...] = ()
        self.non_differentiable: tuple[Tensor, ...] = ()
        self.materialize_grads = True
        self._histories: list[Tensor] = []

    def save_for_backward(self, *tensors: Any) -> None:
        """Keeps tensors for `saved_tensor`. Changing one in place afterwards is an error."""
        self.container = tensors

    def saved_tensor(self) -> tuple[Any, ...]:
        """What was given to `save_for_backward`."""
        return tuple(each.restore(self._histories) if isinstance(each, _Saved) else each for each in self.container)

    def mark_not_inplace(self, *args: Tensor) -> None:
        """These inputs keep their own history, even if `forward` changes and returns them."""
        self.not_inplace_tensors = args

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """These results stop gradients."""
        self.non_differentiable = args

    def set_materialize_grads(self, value: bool) -> None:
        """Whether `backward` gets zeros, as by default, or None for a result that no gradient arrives at."""
        self.materialize_grads = value

    def set_grad_in_dtype_consistent(self, flag: bool) -> None:
        """A gradient always has the dtype of its tensor here, so only True is accepted."""
        if not flag:
            raise NotImplementedError("a gradient always has the dtype of its tensor")


def _zeros_on(device: _core.Device | None, like: Tensor) -> Tensor:
    with _core.MakingOn(device):
        return _C_ops.full(like.shape, 0, like.dtype)


class _Backward:
    """Calls a layer's `backward` for the tape."""

    def __init__(self, layer: type["PyLayer"], context: PyLayerContext, groups: list[list[Tensor]]) -> None:
        self._layer = layer
        self._context = context
        self._needs_gradient = [[not tensor.stop_gradient for tensor in group] for group in groups]
        # Where each result was, which its history does not tell.
        self.devices: list[_core.Device | None] = []

    def __call__(self, cotangents: list[Tensor | None], histories: list[Tensor]) -> list[Tensor | None]:
        if self._context.materialize_grads:
            cotangents = [
                _zeros_on(device, result) if given is None else given
                for given, result, device in zip(cotangents, histories, self.devices, strict=True)
            ]
        self._context._histories = histories
        try:
            return self._one_for_each_input(self._layer.backward(self._context, *cotangents))
        finally:
            self._context._histories = []

    def _one_for_each_input(self, returned: Any) -> list[Tensor | None]:
        """There is an entry for each argument that held tensors. Those at the end that need none may be left off."""
        entries = list(returned) if isinstance(returned, list | tuple) else [returned]
        groups, name = self._needs_gradient, self._layer.__name__
        if len(groups) == 1 and len(entries) == len(groups[0]) > 1:
            entries = [entries]
        if len(entries) > len(groups) or any(map(any, groups[len(entries) :])):
            raise ValueError(f"{name}.backward gave {len(entries)} gradients for {len(groups)} tensor arguments")
        gradients: list[Any] = []
        for group, entry in zip(groups, entries + [None] * len(groups), strict=False):
            parts = entry if isinstance(entry, list | tuple) else [entry] * (len(group) if entry is None else 1)
            if len(parts) != len(group):
                raise ValueError(f"{name}.backward gave {len(parts)} gradients for a list of {len(group)} tensors")
            gradients += parts
        for gradient in gradients:
            if not isinstance(gradient, Tensor | None):
                raise ValueError(f"{name}.backward must give tensors or None, not {type(gradient).__name__}")
        return gradients


class PyLayer:
    """A function with a gradient of its own: define the static methods `forward` and `backward`, and call `apply`."""

    @staticmethod
    def forward(ctx: PyLayerContext, *args: Any, **kwargs: Any) -> Any:
        """Computes the results. No gradients are recorded meanwhile."""
        raise NotImplementedError("a PyLayer must define forward")

    @staticmethod
    def backward(ctx: PyLayerContext, *args: Any) -> Any:
        """Takes a gradient for each tensor that `forward` returned, and gives one for each that it took."""
        raise NotImplementedError("a PyLayer must define backward")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Runs `forward`, and records `backward` as its gradient."""
        refuse_in_trace(f"the backward of {cls.__name__} is Python code")
        require_dynamic_mode("PyLayer.apply")
        groups = [group for group in map(_tensors_in, (*args, *kwargs.values())) if group]
        inputs = [tensor for group in groups for tensor in group]
        versions = {id(tensor): tensor.inplace_version for tensor in inputs}
        context = PyLayerContext()
        backward = _Backward(cls, context, groups)
        is_recorded = _core.is_grad_enabled() and not all(tensor.stop_gradient for tensor in inputs)
        with no_grad():
            returned = cls.forward(context, *args, **kwargs)
        results: list[Tensor] = []
        _replace_tensors([returned], results.append)
        if not results:
            raise ValueError(f"{cls.__name__}.forward must return at least one tensor")
        if not is_recorded:
            return returned

        def is_updated_input(result: Tensor) -> bool:
            has_changed = versions.get(id(result), result.inplace_version) != result.inplace_version
            return has_changed and not _is_among(result, context.not_inplace_tensors)

        if any(is_updated_input(each) and each.is_leaf and not each.stop_gradient for each in results):
            raise ValueError(f"{cls.__name__}: a leaf tensor that needs a gradient cannot be changed in place")
        # An input that is handed back as it came keeps its own history when it is saved.
        made = [each if is_updated_input(each) or id(each) not in versions else each.detach() for each in results]
        with no_grad():
            context.container = tuple(
                _Saved(each, made) if isinstance(each, Tensor) else each for each in context.container
            )
        backward.devices = [result._device for result in results]
        views = iter(_core.record_custom(cls.__name__, inputs, results, backward))

        def recorded(result: Tensor) -> Tensor:
            view = next(views)
            if _is_among(result, context.non_differentiable) or result.dtype not in FLOAT_TYPES + COMPLEX_TYPES:
                return view.detach()
            if not is_updated_input(result):
                return view
            result._take_history(view)
            return result

        returned = _replace_tensors(returned, recorded)
        context.not_inplace_tensors = context.non_differentiable = ()
        return returned


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """For a `backward` whose results are not to be differentiated in turn."""
    return no_grad(backward)
