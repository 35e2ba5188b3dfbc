"""Piragua against its peers; see `./dev bench --help`."""
