"""Importing this package gives Tensor and Value the methods that Paddle's have."""

from piragua._methods import arrays, construction, dense, eager, gradients, shared, sizes, storage, symbolic

__all__ = ["arrays", "construction", "dense", "eager", "gradients", "shared", "sizes", "storage", "symbolic"]
