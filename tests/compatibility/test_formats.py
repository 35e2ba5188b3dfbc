"""Every release's files still load, and today's have the layout that their other readers expect."""

import json
import pickle

import numpy as np
import pytest

from compatibility import samples


@pytest.mark.parametrize("folder", samples.kept(), ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_the_files_of_every_release_are_read(folder):
    samples.FORMATS[folder.name].check(folder)


def outline(item):
    if isinstance(item, dict):
        return {key: outline(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return type(item).__name__, list(map(outline, item))
    return (item.dtype.str, item.shape) if isinstance(item, np.ndarray) else type(item).__name__


def layout(file):
    """What may not change without a new sample. The ops that a program is written in may."""
    data = file.read_bytes()
    if file.suffix in (".pdiparams", ".pdtensor", ".safetensors"):
        return data
    if file.suffix == ".json":
        content = json.loads(data)
        ours = content.get("piragua_program", {})
        return list(content), content.get("base_code"), list(ours), ours.get("version")
    if data.startswith(pickle.PROTO):
        return data[1], outline(pickle.loads(data))
    return None


@pytest.mark.parametrize("name", samples.FORMATS)
def test_what_is_written_today_is_like_the_newest_sample(name, tmp_path):
    assert samples.kept(name), "run .venv/bin/python -m tests.compatibility.samples"
    samples.write(name, tmp_path)
    written, newest = (
        {file.name: layout(file) for file in each.iterdir()} for each in (tmp_path, samples.kept(name)[-1])
    )
    assert written == newest
    samples.FORMATS[name].check(tmp_path)
