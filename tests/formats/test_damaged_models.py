"""Well-formed JSON that makes no sense as a program must be refused, by the reader or by the import after it."""

import json
import random
from pathlib import Path

from formats.rewriting import VERSIONS
from piragua import _core

NUMBERS = [0, 1, -1, -2, 3, 7, 40, 2**31 - 1, 2**40, 2**63 - 1, -(2**63)]
REFUSALS = (ValueError, TypeError, IndexError, RuntimeError)


def slots(node):
    """Each place in the tree, as a container and a key."""
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from slots(child)


def mutants(text, count):
    """Each differs from the text in one place."""
    tree, dice = json.loads(text), random.Random(0)
    places, alike = list(slots(tree["program"])), {}
    for container, key in places:
        alike.setdefault((key, type(container[key])), []).append(json.dumps(container[key]))
    for container, key in dice.choices(places, k=count):
        value, before = container[key], container.copy()
        if isinstance(container, list) and dice.random() < 0.5:
            container[key : key + 1] = [value] * dice.choice([0, 2])
        elif isinstance(value, int | float):
            container[key] = dice.choice(NUMBERS)
        else:
            # What stands under the same key elsewhere: another op's name, type, operands or attributes.
            container[key] = json.loads(dice.choice(alike[key, type(value)]))
        yield json.dumps(tree).encode()
        if isinstance(container, list):
            container[:] = before
        else:
            container[key] = value


def test_mutants_are_refused_or_imported():
    text, parameters = (Path(f"{VERSIONS[-1]}.{extension}").read_bytes() for extension in ("json", "pdiparams"))
    outcomes = {"unreadable": 0, "refused": 0, "imported": 0}
    for mutant in mutants(text, 600):
        outcome = "unreadable"
        try:
            model = _core.SavedModel.parse(mutant, parameters)
            outcome = "refused"
            model.to_program()
            outcome = "imported"
        except REFUSALS:
            pass
        outcomes[outcome] += 1
    assert min(outcomes.values()) > 20, outcomes
