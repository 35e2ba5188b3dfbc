"""Checks and times a device. Nothing here installs or downloads anything."""
