"""Fetching the files that model code names by URL, into Paddle's own cache folders."""

import hashlib
import os
import shutil
import tarfile
import tempfile
import urllib.request
import zipfile
from pathlib import Path

__all__ = ["get_path_from_url", "get_weights_path_from_url", "is_url"]

WEIGHTS_HOME = os.path.expanduser("~/.cache/paddle/hapi/weights")
_SILENT_SECONDS = 60


def is_url(path: str) -> bool:
    return path.startswith(("http://", "https://"))


def _has_checksum(file: Path, md5sum: str | None) -> bool:
    if md5sum is None:
        return True
    digest = hashlib.md5(usedforsecurity=False)
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest() == md5sum.lower()


def _fetch(url: str, file: Path, md5sum: str | None) -> None:
    """The file appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        part = Path(folder, file.name)
        try:
            with urllib.request.urlopen(url, timeout=_SILENT_SECONDS) as response, part.open("wb") as stream:
                shutil.copyfileobj(response, stream)
                missing = response.length
        except OSError as error:
            raise RuntimeError(f"could not download {url}: {error}") from error
        if missing or not _has_checksum(part, md5sum):
            raise RuntimeError(f"{url} arrived {'cut short' if missing else f'without the MD5 sum {md5sum}'}")
        part.replace(file)


def _destination(archive: Path, names: list[str]) -> tuple[Path, Path]:
    """Where to unpack, and the path to report: the archive's one top entry, or a new folder named after it."""
    paths = [Path(name) for name in names]
    if any(path.is_absolute() or ".." in path.parts for path in paths):
        raise RuntimeError(f"{archive} holds a path that leads out of its folder")
    tops = {path.parts[0] for path in paths if path.parts}
    if len(tops) == 1:
        return archive.parent, archive.parent / tops.pop()
    return archive.with_suffix(""), archive.with_suffix("")


def _unpack(archive: Path) -> Path:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as entries:
            folder, result = _destination(archive, entries.namelist())
            entries.extractall(folder)
        return result
    with tarfile.open(archive) as members:
        if not all(member.isfile() or member.isdir() for member in members):
            raise RuntimeError(f"{archive} holds a link or a device, where only files and folders are unpacked")
        folder, result = _destination(archive, members.getnames())
        members.extractall(folder)
    return result


def get_path_from_url(
    url: str,
    root_dir: str,
    md5sum: str | None = None,
    check_exist: bool = True,
    decompress: bool = True,
    method: str = "get",
) -> str:
    """The path of the URL's file in `root_dir`, which is downloaded unless it is there. An archive is unpacked."""
    name = url.rpartition("/")[2]
    if not is_url(url) or name in ("", ".", ".."):
        raise AssertionError(f"{url!r} is not the http or https URL of a file")
    if method != "get":
        raise NotImplementedError(f"the only download method is 'get', not {method!r}")
    file = Path(root_dir, name)
    if not (check_exist and file.exists() and _has_checksum(file, md5sum)):
        file.parent.mkdir(parents=True, exist_ok=True)
        _fetch(url, file, md5sum)
    return str(_unpack(file) if decompress and (zipfile.is_zipfile(file) or tarfile.is_tarfile(file)) else file)


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    """`get_path_from_url` for the folder of pretrained weights."""
    return get_path_from_url(url, WEIGHTS_HOME, md5sum)
