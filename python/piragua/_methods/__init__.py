"""Importing this package gives Tensor and Value the methods that Paddle's have."""

from piragua._methods import eager, shared, symbolic

__all__ = ["eager", "shared", "symbolic"]
