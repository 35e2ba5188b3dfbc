"""Finds MPI: the one that PIRAGUA_MPI_LIBRARY names, or else the `mpich` wheel's, or else the system's."""

import ctypes.util
import os
import shutil
import site
import sys
from pathlib import Path

_REMEDY = "run pip install 'piragua[distributed]', or set PIRAGUA_MPI_LIBRARY to the path of a libmpi.so"


def library_path() -> str:
    """A path, or a name for the system's loader."""
    if chosen := os.environ.get("PIRAGUA_MPI_LIBRARY"):
        if os.sep in chosen and not Path(chosen).is_file():
            raise RuntimeError(f"PIRAGUA_MPI_LIBRARY is {chosen!r}, which is not a file")
        return chosen
    # A wheel's data goes under the prefix that it was installed to.
    for prefix in (sys.prefix, site.getuserbase(), sys.base_prefix):
        for name in ("libmpi.so.12", "libmpi.so.40"):
            if (path := Path(prefix, "lib", name)).is_file():
                return str(path)
    if found := ctypes.util.find_library("mpi") or ctypes.util.find_library("mpich"):
        return found
    raise RuntimeError(f"several processes need MPI, and none was found; {_REMEDY}")


def is_open_mpi() -> bool:
    library = library_path()
    return ".so.40" in Path(library).resolve().name or "openmpi" in library


def mpiexec_path() -> str:
    """The launcher that goes with the library. That of another MPI would start processes that each run alone."""
    if chosen := os.environ.get("PIRAGUA_MPIEXEC"):
        if not (found := shutil.which(chosen)):
            raise RuntimeError(f"PIRAGUA_MPIEXEC is {chosen!r}, which is not a program")
        return found
    library = library_path()
    beside = [str(Path(library).absolute().parent.parent / "bin" / "mpiexec")] if os.sep in library else []
    for candidate in (*beside, "mpiexec.openmpi" if is_open_mpi() else "mpiexec.hydra", "mpiexec"):
        if found := shutil.which(candidate):
            return found
    raise RuntimeError(f"no mpiexec was found for {library}; set PIRAGUA_MPIEXEC, or {_REMEDY}")
