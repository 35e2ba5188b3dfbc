"""Makes a failing program as small as it can be while it still fails."""

from dataclasses import replace

from compiler.program_spec import NAME, Input, building, declare, defined_by, dtype_of, namespace
from compiler.random_programs import REFUSALS
from piragua import _core


def value_types(spec):
    """An input that could stand for each value whose shape is known."""
    with building():
        names = namespace() | {name: declare(name, replace(each, unknown=())) for name, each in spec.inputs.items()}
        try:
            exec("\n".join(spec.lines), names)
        except (*REFUSALS, _core.InternalError):
            pass
    hidden = {each.shape[axis] for each in spec.inputs.values() for axis in each.unknown}
    types = {}
    for name in filter(names.__contains__, map(defined_by, spec.lines)):
        shape = tuple(names[name].shape)
        if -1 not in shape:
            types[name] = Input(shape, dtype_of(names[name]), tuple(at for at, n in enumerate(shape) if n in hidden))
    return types


def without_line(spec, at, name, stand_in):
    def renamed(text):
        return NAME.sub(lambda match: stand_in if match[0] == name else match[0], text)

    lines = [renamed(line) for line in spec.lines[:at] + spec.lines[at + 1 :]]
    return replace(spec, lines=lines, fetches=[renamed(fetch) for fetch in spec.fetches])


def without_each(items):
    return [items[:at] + items[at + 1 :] for at in range(len(items))]


def fewer_runs(spec):
    yield from (replace(spec, resizes=rest) for rest in without_each(spec.resizes))
    if spec.resizes:
        yield from (replace(spec, inputs=inputs, resizes=[]) for inputs in list(spec.sizings())[1:])
    yield from (replace(spec, references=rest) for rest in without_each(spec.references) if rest)


def fewer_results(spec):
    if spec.differentiated:
        yield replace(spec, differentiated=[])
    if len(spec.fetches) > 1:
        yield from (replace(spec, fetches=[fetch]) for fetch in spec.fetches)
        yield from (replace(spec, fetches=rest) for rest in without_each(spec.fetches))
    yield from (replace(spec, differentiated=rest) for rest in without_each(spec.differentiated) if rest)


def fewer_lines(spec):
    yield from (replace(spec, fetches=[name]) for name in map(defined_by, spec.lines[:-1]) if name)
    types, fresh = value_types(spec), f"x{1 + max((int(name[1:]) for name in spec.inputs), default=0)}"
    for at, line in reversed(list(enumerate(spec.lines))):
        name = defined_by(line)
        if name in types:
            for awkward in {False, any(each.awkward for each in spec.inputs.values())}:
                inputs = spec.inputs | {fresh: replace(types[name], awkward=awkward)}
                differentiated = spec.differentiated + [fresh] * bool(spec.differentiated)
                yield replace(without_line(spec, at, name, fresh), inputs=inputs, differentiated=differentiated)
        for operand in dict.fromkeys(NAME.findall(line)[1:]) if name else [None]:
            yield without_line(spec, at, name, operand)


def plainer_inputs(spec):
    for name, each in spec.inputs.items():
        plainer = [replace(each, layout="dense"), replace(each, awkward=False)]
        plainer += [replace(each, unknown=rest) for rest in [(), *without_each(each.unknown)]]
        yield from (replace(spec, inputs=spec.inputs | {name: other}) for other in plainer if other != each)
    for old in sorted({size for each in spec.inputs.values() for size in each.shape}, reverse=True):
        for new in sorted(size for size in {1, 2, old // 2, old - 1} if 0 < size < old):
            inputs = {name: each.resized(old, new, range(len(each.shape))) for name, each in spec.inputs.items()}
            yield replace(spec, inputs=inputs)


def shrink(spec, fails):
    """A program for which `fails` still holds, and holds for none that is one step simpler."""
    while True:
        before = spec
        for simplify in (fewer_runs, fewer_results, fewer_lines, plainer_inputs):
            while smaller := next(filter(fails, (each.pruned() for each in simplify(spec) if each != spec)), None):
                spec = smaller
        if spec is before:
            return spec
