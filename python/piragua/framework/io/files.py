"""Reading files that may be damaged, and replacing files whole or not at all."""

import contextlib
import errno
import io
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from typing import Any, BinaryIO

Writer = Callable[[BinaryIO], None]


class Unreadable(ValueError):
    """A fault in a file's contents, said without the file's name, which the caller adds."""


def is_path(place: Any) -> bool:
    return isinstance(place, str | bytes | os.PathLike)


def name_of(place: Any) -> str:
    """What messages call a path or an open file."""
    name = place if is_path(place) else getattr(place, "name", None)
    return os.fsdecode(name) if name and is_path(name) else f"<{type(place).__name__}>"


class Source:
    """A file that knows how much is left of it, so that no declared size is believed before it is checked."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        start = stream.tell()
        self.left = stream.seek(0, os.SEEK_END) - start
        stream.seek(start)

    def peek(self, count: int) -> bytes:
        start = self._stream.tell()
        found = self._stream.read(count)
        self._stream.seek(start)
        return found

    def read(self, count: int) -> bytes:
        if not 0 <= count <= self.left:
            raise Unreadable(f"it is cut short: {count:,} more bytes are needed, and {self.left:,} are left")
        self.left -= count
        return self._stream.read(count)

    def readline(self) -> bytes:
        line = self._stream.readline()
        self.left -= len(line)
        if not line.endswith(b"\n"):
            raise Unreadable("it is cut short")
        return line


@contextlib.contextmanager
def reading(place: Any) -> Iterator[Source]:
    """An open file is left just after what was read, or where it was if that fails."""
    with open(place, "rb") if is_path(place) else contextlib.nullcontext(place) as opened:
        stream = opened if opened.seekable() else io.BytesIO(opened.read())
        start = stream.tell()
        try:
            yield Source(stream)
        except Unreadable as fault:
            stream.seek(start)
            raise ValueError(f"cannot load {name_of(place)}: {fault}") from None


def _write_beside(target: str, draft: str, writer: Writer) -> None:
    existed = os.path.exists(target)
    if existed and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    with open(draft, "xb") as stream:
        if existed:
            os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
        writer(stream)
        stream.flush()
        # Otherwise a power cut could leave the new name on contents that never reached the disk.
        os.fsync(stream.fileno())


def replace_files(writers: Mapping[str, Writer]) -> None:
    """Writes every file under another name, and renames them only when all are whole. Folders are made as needed."""
    for path in writers:
        if not os.path.basename(path):
            raise ValueError(f"the path {path!r} ends without the name of a file")
    drafts: dict[str, str] = {}
    try:
        for path, writer in writers.items():
            if os.path.exists(path) and not os.path.isfile(path):
                # A pipe or a device has no earlier contents to keep, and must stay what it is.
                with open(path, "wb") as stream:
                    writer(stream)
                continue
            target = os.path.realpath(path)
            folder = os.path.dirname(target)
            os.makedirs(folder, exist_ok=True)
            drafts[target] = os.path.join(folder, f".unfinished-{os.urandom(6).hex()}")
            try:
                _write_beside(target, drafts[target], writer)
            except OSError as error:
                if error.errno is None:
                    raise
                raise OSError(error.errno, f"{error.strerror}, so nothing was saved or replaced", path) from None
        for target, draft in drafts.items():
            os.replace(draft, target)
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                os.remove(draft)
