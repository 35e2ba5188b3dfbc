"""One step of a recurrence."""

from typing import Any

from piragua import _C_ops, _core, tensor
from piragua._typing import Tensor
from piragua.device.current import follows_operands
from piragua.nn.initializer import Constant, Uniform
from piragua.nn.layer.layers import Layer
from piragua.tensor._arguments import size_of
from piragua.utils.nest import flatten, is_sequence, pack_sequence_as


def _as_leaves(shapes: Any) -> Any:
    """The structure with each list of numbers turned into something that is not taken apart."""
    if isinstance(shapes, dict):
        return {key: _as_leaves(shape) for key, shape in shapes.items()}
    if all(isinstance(size, int) for size in shapes):
        return iter(shapes[1:] if shapes and shapes[0] == -1 else shapes)
    return (list if isinstance(shapes, list) else tuple)(_as_leaves(shape) for shape in shapes)


class RNNCellBase(Layer):
    """A cell maps `(inputs, states)` to `(outputs, new_states)`, for one step of a batch."""

    @follows_operands
    def get_initial_states(
        self, batch_ref: Any, shape: Any = None, dtype: Any = None, init_value: float = 0.0, batch_dim_idx: int = 0
    ) -> Any:
        """States full of `init_value`, for as large a batch as `batch_ref` has along `batch_dim_idx`.

        `shape` and `dtype` nest like the states, and default to `state_shape` and `state_dtype`.
        """
        shapes = _as_leaves(self.state_shape if shape is None else shape)
        if dtype is None:
            try:
                dtype = self.state_dtype
            except NotImplementedError:
                dtype = _core.default_dtype()
        dtypes = flatten(dtype) if is_sequence(dtype) else [dtype]
        leaves, batch = flatten(shapes), size_of(flatten(batch_ref)[0], batch_dim_idx)
        pairs = zip(leaves, dtypes * len(leaves) if len(dtypes) == 1 else dtypes, strict=True)
        return pack_sequence_as(shapes, [tensor.full([batch, *sizes], init_value, each) for sizes, each in pairs])

    @property
    def state_shape(self) -> Any:
        """The shape of each state without its batch axis."""
        raise NotImplementedError(f"{type(self).__name__} must define state_shape, or be given its initial states")

    @property
    def state_dtype(self) -> Any:
        """The dtype of each state, or one for all."""
        raise NotImplementedError(f"{type(self).__name__} does not define state_dtype")


class _GatedCell(RNNCellBase):
    """Weights for `gates` gates. One whose attribute is False is fixed: a matrix at ones, and a bias at zeros."""

    def __init__(self, gates: int, input_size: int, hidden_size: int, state_size: int, attributes: list[Any]) -> None:
        super().__init__()
        if hidden_size <= 0:
            raise ValueError(f"{type(self).__name__}: hidden_size must be positive, not {hidden_size}")
        self.input_size = input_size
        self.hidden_size = hidden_size
        rows = gates * hidden_size
        self.weight_ih = self._create([rows, input_size], attributes[0])
        self.weight_hh = self._create([rows, state_size], attributes[1])
        self.bias_ih = self._create([rows], attributes[2])
        self.bias_hh = self._create([rows], attributes[3])

    def _create(self, shape: list[int], attribute: Any) -> Any:
        is_bias, bound = len(shape) == 1, self.hidden_size**-0.5
        if attribute is not False:
            return self.create_parameter(shape, attribute, is_bias=is_bias, default_initializer=Uniform(-bound, bound))
        fixed: Any = self.create_parameter(shape, is_bias=is_bias, default_initializer=Constant(float(not is_bias)))
        fixed.stop_gradient = True
        return fixed

    def _shares(self, inputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """What the input and the state each add to the gates."""
        return (
            _C_ops.matmul(inputs, self.weight_ih, False, True) + self.bias_ih,
            _C_ops.matmul(hidden, self.weight_hh, False, True) + self.bias_hh,
        )

    @property
    def state_shape(self) -> Any:
        return (self.hidden_size,)

    @property
    def state_dtype(self) -> Any:
        return self.weight_hh.dtype

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}"


class SimpleRNNCell(_GatedCell):
    """`h = activation(W_ih x + b_ih + W_hh h + b_hh)`, where the activation is "tanh" or "relu"."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        if activation not in ("tanh", "relu"):
            raise ValueError(f"SimpleRNNCell: activation must be 'tanh' or 'relu', not {activation!r}")
        attributes = [weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr]
        super().__init__(1, input_size, hidden_size, hidden_size, attributes)
        self.activation = activation

    def forward(self, inputs: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        given, own = self._shares(inputs, self.get_initial_states(inputs) if states is None else states)
        hidden = _C_ops.tanh(given + own) if self.activation == "tanh" else _C_ops.relu(given + own)
        return hidden, hidden

    def extra_repr(self) -> str:
        return super().extra_repr() + ("" if self.activation == "tanh" else f", activation={self.activation}")


class LSTMCell(_GatedCell):
    """Long short-term memory, with states `(h, c)` and gates in the order input, forget, candidate, output.

    With `proj_size`, `h` is projected to that many features.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        if hidden_size > 0 and not 0 <= proj_size < hidden_size:
            raise ValueError(f"LSTMCell: proj_size must be from 0 to hidden_size - 1, not {proj_size}")
        attributes = [weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr]
        super().__init__(4, input_size, hidden_size, proj_size or hidden_size, attributes)
        self.proj_size = proj_size
        if proj_size:
            self.weight_ho = self._create([hidden_size, proj_size], weight_hh_attr)

    def forward(self, inputs: Tensor, states: Any = None) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        hidden, memory = self.get_initial_states(inputs) if states is None else states
        given, own = self._shares(inputs, hidden)
        admit, keep, candidate, show = tensor.split(given + own, 4, -1)
        memory = _C_ops.sigmoid(keep) * memory + _C_ops.sigmoid(admit) * _C_ops.tanh(candidate)
        hidden = _C_ops.sigmoid(show) * _C_ops.tanh(memory)
        if self.proj_size:
            hidden = _C_ops.matmul(hidden, self.weight_ho)
        return hidden, (hidden, memory)

    @property
    def state_shape(self) -> Any:
        return (self.proj_size or self.hidden_size,), (self.hidden_size,)


class GRUCell(_GatedCell):
    """A gated recurrent unit, with gates in the order reset, update, candidate."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        attributes = [weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr]
        super().__init__(3, input_size, hidden_size, hidden_size, attributes)

    def forward(self, inputs: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        hidden = self.get_initial_states(inputs) if states is None else states
        given, own = (tensor.split(share, 3, 1) for share in self._shares(inputs, hidden))
        reset, update = _C_ops.sigmoid(given[0] + own[0]), _C_ops.sigmoid(given[1] + own[1])
        candidate = _C_ops.tanh(given[2] + reset * own[2])
        hidden = (hidden - candidate) * update + candidate
        return hidden, hidden
