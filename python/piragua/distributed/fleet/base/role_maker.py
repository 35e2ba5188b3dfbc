"""The older way to choose fleet's mode."""

from piragua._missing import missing_name_hook

__all__ = ["PaddleCloudRoleMaker"]
__getattr__ = missing_name_hook(__name__)


class PaddleCloudRoleMaker:
    """`fleet.init` takes its `is_collective` from this. A rank's place comes from its launcher in any case."""

    def __init__(self, is_collective: bool = False) -> None:
        self._is_collective = is_collective
