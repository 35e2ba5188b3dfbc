"""Importing this package gives Tensor and Value the methods that Paddle's have."""

from piragua._methods import construction, dense, eager, gradients, shared, sizes, storage, symbolic

__all__ = ["construction", "dense", "eager", "gradients", "shared", "sizes", "storage", "symbolic"]
