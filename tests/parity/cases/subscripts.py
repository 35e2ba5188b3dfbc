"""Seeded random indices, read and written."""

import numpy as np

from parity.harness import case, error_of, evaluate, normal

SHAPE = (3, 4, 5)


def random_slice(generator, size):
    start, stop = (int(generator.integers(-size - 1, size + 2)) if generator.random() < 0.5 else None for _ in range(2))
    item = slice(start, stop, int(generator.choice([1, 1, 2, -1, -2])))
    return item if range(size)[item] else slice(None)


def random_index(seed):
    """Integers and slices, with one mask or with lists on some axes. No element is selected twice."""
    generator = np.random.default_rng(seed)
    listed = ("none", "lists", "mask")[seed % 3]
    items = [
        int(generator.integers(-size, size)) if generator.random() < 0.3 else random_slice(generator, size)
        for size in SHAPE
    ]
    first, second = sorted(generator.integers(0, len(SHAPE), 2))
    if listed == "lists":
        for axis in (first, second):
            items[axis] = generator.permutation(SHAPE[axis])[:2] - SHAPE[axis] * generator.integers(2)
    elif listed == "mask":
        mask = generator.random(SHAPE[first : second + 1]) < 0.5
        mask.flat[:2] = True
        items[first : second + 1] = [mask]
    else:
        items.insert(first, None)
    return items


def subscript(paddle, items):
    return tuple(paddle.to_tensor(item) if isinstance(item, np.ndarray) else item for item in items)


SEEDS = {str(seed): seed for seed in range(12)}


@case("eager", variants=SEEDS)
def read(paddle, seed):
    return evaluate(paddle, lambda x: x[subscript(paddle, random_index(seed))], normal(*SHAPE))


@case("static", variants=dict(list(SEEDS.items())[:6]))
def read_in_a_program(paddle, seed):
    return evaluate(paddle, lambda x: x[subscript(paddle, random_index(seed))], normal(*SHAPE), gradients=False)


@case("eager", variants=SEEDS)
def write(paddle, seed):
    index = subscript(paddle, random_index(seed))

    def assigned(x, values):
        x = x.clone()
        x[index] = values
        return x

    return evaluate(paddle, assigned, normal(*SHAPE), normal(*paddle.zeros(SHAPE)[index].shape, seed=1))


@case("static")
def static_setitem(paddle):
    def both(x, row):
        return paddle.stack([paddle.static.setitem(x, (1, slice(None, None, 2)), row), x])

    return evaluate(paddle, both, normal(3, 4), normal(2, seed=1), gradients=False)


SPECIAL = {
    "true": lambda paddle: True,
    "false": lambda paddle: (slice(None), False),
    "true_beside_a_list": lambda paddle: (True, slice(None), [0, 1]),
    "bool_tensor": lambda paddle: paddle.to_tensor(True),
    "empty_list": lambda paddle: [],
    "list_of_tensors": lambda paddle: [paddle.to_tensor(2), paddle.to_tensor(0)],
    "integer_apart_from_a_list": lambda paddle: (0, slice(None), [0, 1]),
    "tensor_bounds": lambda paddle: (..., slice(paddle.to_tensor(1), None, paddle.to_tensor(2))),
    "scalars_on_every_axis": lambda paddle: (paddle.to_tensor(1), -1, np.int64(2)),
    "mask_of_one_beside_a_list": lambda paddle: ([False, True, False], [0, 3, 1]),
}


@case("eager", variants=SPECIAL)
def special_forms(paddle, index):
    return paddle.to_tensor(normal(*SHAPE))[index(paddle)].numpy()


FAULTS = {
    "short_mask": [True, False],
    "too_many": (0, 0, 0, 0),
    "two_ellipses": (..., ...),
    "zero_step": slice(None, None, 0),
    "float": 1.0,
    "float_bound": slice(1.0),
    "lists_that_differ": ([0, 1], [0, 1, 2]),
}


@case("eager", variants=FAULTS)
def exception_type(paddle, index):
    return error_of(lambda: paddle.zeros(SHAPE)[index])
