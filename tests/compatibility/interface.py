"""Compares the public names, signatures and flags with interface.txt.

    .venv/bin/python -m tests.compatibility.interface [--update [--accept-breaks]]

A section of that file is a module or a command. `= MODULE:NAME` marks another name for the same thing. A name that no
package exports, such as one in the module where Paddle defines it, is kept once it has been written into its section.
"""

import argparse
import contextlib
import inspect
import sys
from pathlib import Path

from . import commands, python_names, signatures

RECORD = Path(__file__).with_name("interface.txt")
UPDATE = ".venv/bin/python -m tests.compatibility.interface --update"


def read(text):
    """{(section, name): description}"""
    entries = {}
    for line in filter(None, text.splitlines()):
        if line.startswith("["):
            section = line[1:-1]
        elif not line.startswith("#"):
            name, _, description = line.partition(" ")
            entries[section, name] = description
    return entries


def written(entries):
    lines, last = [f"# Written by `{UPDATE}`."], None
    for (section, name), description in sorted(entries.items()):
        lines += ["", f"[{section}]"] * (section != last) + [f"{name} {description}"]
        last = section
    return "\n".join(lines) + "\n"


def _still_there(names):
    """The shortest path comes first, and is a thing's home."""

    def order(key):
        module, name = key
        return module.count(".") + 2 * module.startswith(("piragua.base", "piragua.common")), len(name), key

    for key in sorted(names, key=order):
        with contextlib.suppress(ImportError, AttributeError):
            yield key, python_names.resolve(*key)


def current(recorded):
    """All that is exported now, and whatever else of `recorded` is still there."""
    names = {*python_names.exported_names(), *(key for key in recorded if " " not in key[0])}
    things = dict(_still_there(key for key in names if "." not in key[1]))
    classes = {thing: key for key, thing in reversed(things.items()) if inspect.isclass(thing)}
    for cls, (module, name) in classes.items():
        names |= {(module, f"{name}.{member}") for member in python_names.members(cls, classes)}
    things |= _still_there(key for key in names if "." in key[1])
    entries, homes = {}, {}
    for key, thing in things.items():
        description, home = python_names.describe(thing, classes), homes.setdefault(id(thing), key)
        is_alias = home != key and description.startswith(("def ", "class "))
        entries[key] = f"= {':'.join(home)}" if is_alias else description
    for command, parser in commands.parsers().items():
        entries |= {(command, name): line for name, line in commands.describe(parser).items()}
    return entries


def _followed(entries, key):
    return entries[tuple(entries[key][2:].split(":"))] if entries[key].startswith("= ") else entries[key]


def _parts(description):
    """The kind with whatever must not change, the signature, and the base classes."""
    kind, bracket, rest = description.partition(" (")
    parameters, _, bases = rest.rpartition(")")
    return kind, f"({parameters})" if bracket else None, set(bases.split())


def breaks(recorded, now):
    """A line for each way in which a program that was written against `recorded` might notice."""
    for key in recorded:
        place = " ".join(key) if " " in key[0] else ".".join(key)
        if key not in now:
            yield f"{place} is gone"
        elif recorded[key]:
            before, after = _followed(recorded, key), _followed(now, key)
            (old_kind, old, old_bases), (kind, new, bases) = _parts(before), _parts(after)
            if (old_kind != kind and (old_kind, kind) != ("read-only", "attribute")) or (old and not new):
                yield f"{place} was `{before}`, and is `{after}`"
            elif old:
                yield from (f"{place}: {reason}" for reason in signatures.breaks(old, new))
            yield from (f"{place} no longer derives from {base[1:]}" for base in sorted(old_bases - bases))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--update", action="store_true", help="record additions; a break is still refused")
    parser.add_argument("--accept-breaks", action="store_true", help="record those too, for a new major version")
    parser.add_argument("--record", type=Path, default=RECORD, metavar="FILE", help="in place of interface.txt")
    options = parser.parse_args()
    if options.accept_breaks and not options.update:
        parser.error("--accept-breaks needs --update")
    recorded = read(options.record.read_text(encoding="utf-8"))
    now = current(recorded)
    if (broken := list(breaks(recorded, now))) and not options.accept_breaks:
        return "These would break programs:\n  " + "\n  ".join(broken)
    if options.update:
        options.record.write_text(written(now), encoding="utf-8")
    elif added := [f"{' '.join(key)} {now[key]}" for key in sorted(now) if recorded.get(key) != now[key]]:
        return f"These break nothing, but are not recorded; run {UPDATE}\n  " + "\n  ".join(added)
    return 0


if __name__ == "__main__":
    sys.exit(main())
