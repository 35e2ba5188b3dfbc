"""The second names of `Layer` and its containers."""
