"""Layers that rearrange images."""

__all__: list[str] = []
