"""Functions on sequences."""

__all__: list[str] = []
