"""Adding Python methods to the classes of the core."""

from collections.abc import Callable
from types import FunctionType


def extends(*targets: type) -> Callable[[type], type]:
    """A class decorator that copies the methods and properties of the class onto `targets`."""

    def copy_members(source: type) -> type:
        for name, member in vars(source).items():
            if isinstance(member, FunctionType | property):
                for target in targets:
                    setattr(target, name, member)
        return source

    return copy_members
