"""Names and nested containers."""

from piragua._missing import missing_name_hook
from piragua.utils import unique_name
from piragua.utils.nest import assert_same_structure, flatten, is_sequence, map_structure, pack_sequence_as

__all__ = ["assert_same_structure", "flatten", "is_sequence", "map_structure", "pack_sequence_as", "unique_name"]
__getattr__ = missing_name_hook(__name__)
