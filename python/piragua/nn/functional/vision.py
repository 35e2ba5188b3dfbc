"""Functions that resample or rearrange images."""

__all__: list[str] = []
