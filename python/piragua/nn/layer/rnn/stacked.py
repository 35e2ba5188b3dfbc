"""Several layers of the built-in cells, run as one op."""

from collections.abc import Callable
from typing import Any

from piragua import _C_ops, tensor
from piragua._typing import Tensor
from piragua.device.current import follows_operands
from piragua.nn import functional
from piragua.nn.layer.container import LayerList
from piragua.nn.layer.rnn.cells import GRUCell, LSTMCell, SimpleRNNCell
from piragua.nn.layer.rnn.unrolling import RNN, BiRNN
from piragua.tensor._arguments import size_of
from piragua.utils.nest import as_list, flatten

_DIRECTIONS = {"forward": 1, "bidirect": 2, "bidirectional": 2}


def split_states(states: Any, bidirectional: bool = False, state_components: int = 1) -> list[Any]:
    """From tensors of [layers * directions, batch, size] to the states that each layer's `RNN` or `BiRNN` takes."""
    parts = [tensor.unbind(component) for component in as_list(states)]
    if len(parts) != state_components:
        raise AssertionError(f"there must be {state_components} states, not {len(parts)}")
    rows = parts[0] if state_components == 1 else list(zip(*parts, strict=True))
    return list(zip(rows[::2], rows[1::2], strict=True)) if bidirectional else list(rows)


def concat_states(states: Any, bidirectional: bool = False, state_components: int = 1) -> Any:
    """The inverse of `split_states`."""
    leaves = flatten(states)
    if len(leaves) % (state_components * (2 if bidirectional else 1)):
        raise ValueError(f"{len(leaves)} tensors are not the states of a whole number of layers")
    stacks = tuple(tensor.stack(leaves[first::state_components]) for first in range(state_components))
    return stacks[0] if state_components == 1 else stacks


class RNNBase(LayerList):
    """What `SimpleRNN`, `LSTM` and `GRU` share. `mode` is "RNN_TANH", "RNN_RELU", "LSTM" or "GRU".

    A call gives the last layer's outputs, and the last states as [layers * directions, batch, size]. Past its
    `sequence_length` a sequence keeps its state and, unless there is a `proj_size`, its outputs are zero.
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
    ) -> None:
        super().__init__()
        attributes = (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
        cell_makers: dict[str, Callable[[int], Any]] = {
            "LSTM": lambda size: LSTMCell(size, hidden_size, *attributes, proj_size),
            "GRU": lambda size: GRUCell(size, hidden_size, *attributes),
            "RNN_TANH": lambda size: SimpleRNNCell(size, hidden_size, "tanh", *attributes),
            "RNN_RELU": lambda size: SimpleRNNCell(size, hidden_size, "relu", *attributes),
        }
        if mode not in cell_makers or (proj_size and mode != "LSTM"):
            raise ValueError(f"mode must be one of {list(cell_makers)}, and 'LSTM' if there is a proj_size")
        if direction not in _DIRECTIONS:
            raise ValueError(f"direction must be one of {list(_DIRECTIONS)}, not {direction!r}")
        if num_layers < 1:
            raise ValueError(f"num_layers must be positive, not {num_layers}")
        self.mode = mode
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.num_layers = num_layers
        self.num_directions = _DIRECTIONS[direction]
        self.time_major = time_major
        self.dropout = dropout
        self.proj_size = proj_size
        self.state_components = 2 if mode == "LSTM" else 1
        self.could_use_cudnn = not proj_size

        names = ["weight_ih", "weight_hh"]
        names += [name for name, given in (("bias_ih", bias_ih_attr), ("bias_hh", bias_hh_attr)) if given is not False]
        for layer in range(num_layers):
            size = self.num_directions * (proj_size or hidden_size) if layer else input_size
            cells = [cell_makers[mode](size) for _ in range(self.num_directions)]
            self.append(RNN(cells[0], False, time_major) if len(cells) == 1 else BiRNN(cells[0], cells[1], time_major))
            for cell, suffix in zip(cells, ("", "_reverse"), strict=False):
                for name in names:
                    setattr(self, f"{name}_l{layer}{suffix}", getattr(cell, name))

    def flatten_parameters(self) -> None:
        """Lays the weights out for cuDNN in Paddle. Here the compiler lays them out, so there is nothing to do."""

    def _weight_list(self) -> list[Tensor]:
        cells = [cell for layer in self for cell in layer.children()]
        matrices = [weight for cell in cells for weight in (cell.weight_ih, cell.weight_hh)]
        return matrices + [bias for cell in cells for bias in (cell.bias_ih, cell.bias_hh)]

    @follows_operands
    def _zero_states(self, inputs: Tensor) -> list[Tensor]:
        rows, batch = self.num_layers * self.num_directions, size_of(inputs, 1 if self.time_major else 0)
        sizes = (self.proj_size or self.hidden_size, self.hidden_size)[: self.state_components]
        return [tensor.zeros([rows, batch, size], inputs.dtype) for size in sizes]

    def _run_cells(self, inputs: Tensor, states: list[Tensor], sequence_length: Tensor | None) -> tuple[Tensor, Any]:
        layout = (self.num_directions == 2, self.state_components)
        last = split_states(states, *layout)
        if sequence_length is not None:
            sizes = ([size_of(inputs, axis)] for axis in ((0, 1) if self.time_major else (1, 0)))
            sequence_length = _C_ops.checked_lengths(sequence_length, *sizes)
        for index, layer in enumerate(self):
            if index > 0 and self.dropout:
                inputs = functional.dropout(inputs, self.dropout, training=self.training)
            inputs, last[index] = layer(inputs, last[index], sequence_length)
        return inputs, concat_states(last, *layout)

    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Tensor | None = None
    ) -> tuple[Tensor, Any]:
        if inputs.ndim != 3:
            raise ValueError(f"{type(self).__name__}: inputs must have 3 axes, but their shape is {inputs.shape}")
        states = self._zero_states(inputs) if initial_states is None else as_list(initial_states)
        if not self.could_use_cudnn:
            return self._run_cells(inputs, states, sequence_length)
        x = inputs if self.time_major else tensor.transpose(inputs, [1, 0, 2])
        sizes = (self.num_directions == 2, self.input_size, self.hidden_size, self.num_layers)
        outputs, _, last = _C_ops.rnn(
            x, states, self._weight_list(), sequence_length, None, self.dropout, *sizes, self.mode, 0, not self.training
        )
        return outputs if self.time_major else tensor.transpose(outputs, [1, 0, 2]), tuple(last) if last[1:] else last[
            0
        ]

    def extra_repr(self) -> str:
        defaults = {"num_layers": 1, "time_major": False, "dropout": 0}
        unusual = [f"{name}={getattr(self, name)}" for name, value in defaults.items() if getattr(self, name) != value]
        return ", ".join([f"{self.input_size}, {self.hidden_size}", *unusual])


class SimpleRNN(RNNBase):
    """Layers of `SimpleRNNCell`, with `dropout` between them."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        activation: str = "tanh",
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        if activation not in ("tanh", "relu"):
            raise ValueError(f"SimpleRNN: activation must be 'tanh' or 'relu', not {activation!r}")
        attributes = (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
        mode = f"RNN_{activation.upper()}"
        super().__init__(mode, input_size, hidden_size, num_layers, direction, time_major, dropout, *attributes)
        self.activation = activation


class LSTM(RNNBase):
    """Layers of `LSTMCell`, with `dropout` between them. The states are a pair `(h, c)`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        attributes = (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
        super().__init__(
            "LSTM", input_size, hidden_size, num_layers, direction, time_major, dropout, *attributes, proj_size
        )


class GRU(RNNBase):
    """Layers of `GRUCell`, with `dropout` between them."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        attributes = (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
        super().__init__("GRU", input_size, hidden_size, num_layers, direction, time_major, dropout, *attributes)
