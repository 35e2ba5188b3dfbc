"""Python reads and catches some things without a call or an attribute access that a trace would see."""

import collections
import dataclasses
import os
import sys
import types
import weakref

import numpy as np
import pytest

import piragua as paddle
from jit.comparing import assert_same, compare, tensor
from piragua.jit import to_static
from piragua.static import InputSpec


@dataclasses.dataclass
class Options:
    scale: float


class Base:
    @property
    def scale(self):
        return self.options.scale


class Derived(Base):
    @property
    def scale(self):
        return super().scale


def test_every_way_to_read_a_setting_is_followed(monkeypatch):
    options, derived, module = Options(1.0), Derived(), types.ModuleType("my_settings")
    derived.options, reference = options, weakref.ref(options)
    holder = types.SimpleNamespace()
    monkeypatch.setitem(sys.modules, "my_settings", module)

    def imports_module(x):
        import my_settings

        return x * my_settings.scale

    def imports_name(x):
        from my_settings import scale

        return x * scale

    def matches(x):
        match options:
            case Options(scale=scale):
                return x * scale

    functions = [imports_module, imports_name, matches]
    functions.append(lambda x: x * options.__dict__["scale"])
    functions.append(lambda x: x * derived.scale)
    functions.append(lambda x: x * reference().scale)
    functions.append(lambda x: x * holder.marked.scale)
    functions.append(lambda x: x * float(os.getenv("MY_SCALE")))
    compiled = [to_static(each, full_graph=True) for each in functions]
    for scale in (2.0, 3.0):
        holder.marked = tensor([0])
        options.scale = module.scale = holder.marked.scale = scale
        monkeypatch.setenv("MY_SCALE", str(scale))
        assert [float(each(tensor([1]))) for each in compiled] == [scale] * len(compiled)


def test_is_tells_whether_two_arguments_are_one_tensor():
    kept, other = tensor([1]), tensor([1])
    compiled = to_static(lambda a, b: a + (a is b) + 2 * (b is not kept), full_graph=True)
    pairs = [(kept, kept), (other, kept), (other, other), (kept, other)] * 2
    assert [float(compiled(*pair)) for pair in pairs] == [2, 1, 4, 3] * 2
    assert compiled.trace_count == 4


def test_a_gradient_reaches_a_tensor_that_is_passed_twice():
    compiled = to_static(lambda a, b: paddle.grad((a * b).sum(), [a])[0])
    x = tensor([3], False)
    assert float(compiled(x, tensor([3], False))) == 3
    with pytest.warns(UserWarning, match="differentiates"):
        assert float(compiled(x, x)) == 6


def test_an_attribute_that_a_later_argument_has_is_seen():
    compiled, x = to_static(lambda x: x * getattr(x, "factor", 1.0)), tensor([1])
    assert float(compiled(x)) == 1
    x.factor = 2.0
    with pytest.warns(UserWarning, match="factor"):
        assert float(compiled(x)) == 2


def catches_everything(x):
    try:
        return x * float(x.numpy().sum())
    except:  # noqa: E722
        return x * 0


def catches_rounding(x):
    try:
        return x * round(x.item(), 1)
    except Exception:
        return x * 0


@pytest.mark.parametrize("function", [catches_everything, catches_rounding])
def test_a_handler_does_not_hide_what_cannot_be_captured(function):
    with pytest.warns(UserWarning, match="runs eagerly"):
        assert_same(to_static(function)(tensor([2])), tensor([4]))


def test_an_array_from_outside_changes_once_a_call():
    counts = np.zeros(1)

    def count(x):
        np.add(counts, 1, out=counts)
        return x

    with pytest.warns(UserWarning, match="NumPy array"):
        to_static(count)(tensor([1]))
    assert counts[0] == 1


def test_unknown_sizes_are_compared_and_rounded():
    def function(x):
        assert x.shape == (x * 2).shape
        rows = x.shape[0]
        tests = [x.shape == [1, 2], x.shape != (3, 2), list(x.shape) == (1, 2), x.shape == [1], rows in (1, 5)]
        return tests, 3 not in x.shape, x.shape in [(3, 2)], (rows > 2) is True, round(rows / 2), round(-(rows**-1))

    compare(function, *([np.ones((rows, 2))] for rows in (1, 3, 5)), input_spec=[InputSpec([None, 2])])


def test_comprehensions_walk_an_unknown_size():
    def function(x):
        rows = [x[row] * row for row in range(x.shape[0])]
        total = sum(row.sum() * position for position, row in enumerate(rows))
        return paddle.stack(rows), total, any(row[0] > 2 for row in x), all(row[0] < 2 for row in x)

    calls = ([np.arange(rows * 2).reshape(rows, 2)] for rows in (1, 3))
    compare(function, *calls, input_spec=[InputSpec([None, 2])])


@pytest.mark.parametrize(
    "measure",
    [
        lambda rows: len(tuple(rows)),
        lambda rows: rows == [],
        lambda rows: len((*rows, 0)),
        lambda rows: len(list(zip(rows, "abcd", strict=False))),
        lambda rows: sum(1 for _ in "ab" for _ in rows),
        lambda rows: np.shape(rows),
    ],
)
def test_a_list_of_unknown_length_is_not_taken_for_one_element(measure):
    def function(x):
        return measure([row * 2 for row in x])

    x = paddle.ones([3])
    with pytest.warns(UserWarning, match="runs eagerly"):
        assert to_static(function, [InputSpec([None])])(x) == function(x)


def test_formatting_and_the_order_of_an_ordered_dict():
    options, scales = Options(2.0), collections.OrderedDict(a=2.0, b=3.0)
    formats = to_static(lambda x: x * len(f"{options}"), full_graph=True)
    takes_first = to_static(lambda x: x * next(iter(scales.values())), full_graph=True)
    assert [float(each(tensor([1]))) for each in (formats, takes_first)] == [len("Options(scale=2.0)"), 2]
    options.scale = 20.0
    scales.move_to_end("a")
    assert [float(each(tensor([1]))) for each in (formats, takes_first)] == [len("Options(scale=20.0)"), 3]
