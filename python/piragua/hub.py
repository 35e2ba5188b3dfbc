"""Models that a repository offers as the functions of its hubconf.py. Using one runs that repository's code."""

import builtins
import importlib.util
import os
import runpy
import shutil
import sys
import tempfile
import urllib.parse
import zipfile
from pathlib import Path
from typing import Any

from piragua._missing import missing_name_hook
from piragua.framework import io
from piragua.utils.download import get_path_from_url

__all__ = ["help", "list", "load", "load_state_dict_from_url"]
__getattr__ = missing_name_hook(__name__)

# The address of a branch's archive, and the default branch.
_HOSTS = {
    "github": ("https://github.com/{repository}/archive/{branch}.zip", "main"),
    "gitee": ("https://gitee.com/{repository}/repository/archive/{branch}.zip", "master"),
}


def _home() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "paddle")
    return Path(os.environ.get("PADDLE_HOME") or cache, "hub").expanduser()


def _folder(repo_dir: Any, source: str, force_reload: bool) -> Path:
    if source == "local":
        return Path(repo_dir)
    if source not in _HOSTS:
        raise ValueError(f"source must be 'github', 'gitee' or 'local', not {source!r}")
    repository, _, branch = repo_dir.partition(":")
    if repository.count("/") != 1:
        raise ValueError(f"a repository on {source} is named OWNER/NAME or OWNER/NAME:BRANCH, not {repo_dir!r}")
    address, default_branch = _HOSTS[source]
    branch = branch or default_branch
    folder = _home() / urllib.parse.quote(f"{source}:{repository}:{branch}", safe="")
    if force_reload or not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            unpacked = get_path_from_url(address.format(repository=repository, branch=branch), scratch)
            shutil.rmtree(folder, ignore_errors=True)
            os.replace(unpacked, folder)
    return folder


def _hubconf(repo_dir: Any, source: str, force_reload: bool) -> dict[str, Any]:
    folder = _folder(repo_dir, source, force_reload)
    if not (folder / "hubconf.py").is_file():
        raise RuntimeError(f"{folder} has no hubconf.py")
    sys.path.insert(0, str(folder))
    try:
        return runpy.run_path(str(folder / "hubconf.py"), run_name="hubconf")
    finally:
        sys.path.remove(str(folder))


def _entry(names: dict[str, Any], model: str) -> Any:
    if not isinstance(model, str):
        raise ValueError(f"model is the name of a function, not a {type(model).__name__}")
    if not callable(names.get(model)):
        raise RuntimeError(f"{names['__file__']} has no function named {model!r}")
    return names[model]


def list(repo_dir: Any, source: str = "github", force_reload: bool = False) -> builtins.list[str]:
    """The models of OWNER/NAME[:BRANCH], or of a folder if `source` is "local"."""
    names = _hubconf(repo_dir, source, force_reload)
    return sorted(name for name, entry in names.items() if callable(entry) and not name.startswith("_"))


def help(repo_dir: Any, model: str, source: str = "github", force_reload: bool = False) -> str | None:
    """The model's docstring."""
    return _entry(_hubconf(repo_dir, source, force_reload), model).__doc__


def load(repo_dir: Any, model: str, source: str = "github", force_reload: bool = False, **kwargs: Any) -> Any:
    """Calls the model's function with `kwargs`."""
    names = _hubconf(repo_dir, source, force_reload)
    wanted = names.get("dependencies") or ()
    if missing := [name for name in wanted if name not in sys.modules and not importlib.util.find_spec(name)]:
        raise RuntimeError(f"{repo_dir} needs packages that are not installed: {', '.join(missing)}")
    return _entry(names, model)(**kwargs)


def load_state_dict_from_url(
    url: str, model_dir: Any = None, check_hash: Any = False, file_name: str | None = None, map_location: Any = None
) -> Any:
    """`paddle.load` of a file, or of a zip archive's only file, which is downloaded unless `model_dir` has it.

    `check_hash` is the MD5 sum that a download must have. `map_location="numpy"` gives arrays.
    """
    if check_hash is True:
        raise ValueError("check_hash takes the file's MD5 sum")
    file = Path(model_dir or _home() / "checkpoints", file_name or Path(urllib.parse.urlparse(url).path).name)
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
            os.replace(get_path_from_url(url, scratch, check_hash or None, decompress=False), file)
    options = {"return_numpy": True} if map_location in ("numpy", "np") else {"map_location": map_location}
    if not zipfile.is_zipfile(file):
        return io.load(file, **options)
    with zipfile.ZipFile(file) as archive:
        if len(members := archive.namelist()) != 1:
            raise RuntimeError(f"{file} should hold one checkpoint, but has {len(members)} entries")
        with archive.open(members[0]) as stream:
            return io.load(stream, **options)
