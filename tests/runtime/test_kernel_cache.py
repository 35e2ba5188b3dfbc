"""The kernel cache only ever saves time, whatever happens to it, and it stays within its limits."""

import os
import re
import shutil
import signal
import stat
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import piragua as paddle
from piragua import _core
from piragua.testing.trials import is_full_run

SMALL_PROGRAM = "report(workloads.check_small_program())"
# No file may grow past this, as on a disk that fills up in the middle of an entry.
NO_ROOM = "import resource, signal; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
DAY = 24 * 3600
FULL_ONLY = pytest.mark.skipif(not is_full_run(), reason="takes several seconds")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "cache" / "kernels"


def entries_in(folder):
    return sorted(file for file in folder.iterdir() if re.fullmatch("k[0-9a-f]{32}", file.name))


def compiled_and_loaded(counters):
    return counters["kernels_compiled"], counters["kernels_loaded"]


def age(file, seconds):
    os.utime(file, (time.time() - seconds,) * 2)


def test_a_damaged_entry_costs_one_compile_and_is_repaired(child, folder):
    total = child(SMALL_PROGRAM)["kernels_compiled"]
    entries = entries_in(folder)
    assert len(entries) == total >= 3
    first, second, third = (entry.read_bytes() for entry in entries[:3])

    middle = len(second) // 2
    flipped = second[:middle] + bytes([second[middle] ^ 1]) + second[middle + 1 :]
    for damaged in ([first[:-10], flipped], [b"", third]):
        for entry, contents in zip(entries, damaged, strict=False):
            entry.write_bytes(contents)
        assert compiled_and_loaded(child(SMALL_PROGRAM)) == (2, total - 2)

    # Neither one that never ends nor one that outgrows the memory is read.
    entries[0].unlink()
    os.mkfifo(entries[0])
    os.truncate(entries[1], 1 << 40)
    assert compiled_and_loaded(child(SMALL_PROGRAM)) == (2, total - 2)
    assert child(SMALL_PROGRAM)["kernels_compiled"] == 0


def test_processes_fill_one_cache_at_once(child, folder):
    with ThreadPoolExecutor() as pool:
        totals = {sum(compiled_and_loaded(counters)) for counters in pool.map(child, [SMALL_PROGRAM] * 3)}
    assert totals == {len(entries_in(folder))}
    assert not list(folder.glob("*.draft"))
    assert child(SMALL_PROGRAM)["kernels_compiled"] == 0


def test_a_kill_in_the_middle_of_a_write_leaves_no_entry(child, folder):
    # The limit lets the tally grow, and the system kills whoever goes on writing a draft past it.
    fatal = "resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
    child(NO_ROOM + fatal + SMALL_PROGRAM, dies_of=signal.SIGXFSZ)
    assert 100 in [draft.stat().st_size for draft in folder.glob("*.draft")]
    assert not entries_in(folder)
    total = child(SMALL_PROGRAM)["kernels_compiled"]
    assert compiled_and_loaded(child(SMALL_PROGRAM)) == (0, total)


def test_a_full_disk_leaves_nothing_behind(child, folder):
    total = child(NO_ROOM + SMALL_PROGRAM)["kernels_compiled"]
    assert [file.name for file in folder.iterdir()] == ["tally"]
    assert compiled_and_loaded(child(SMALL_PROGRAM)) == (total, 0)


@FULL_ONLY
def test_a_read_only_cache_is_read(child, folder):
    total = child(SMALL_PROGRAM)["kernels_compiled"]
    entries_in(folder)[0].unlink()
    for file in [*folder.iterdir(), folder]:
        age(file, DAY)
        file.chmod(0o500)
    # Root ignores permissions until it gives up its capabilities.
    as_any_user = "import ctypes; ctypes.CDLL(None).capset((ctypes.c_uint * 2)(0x20080522, 0), bytes(24))\n"
    assert compiled_and_loaded(child(as_any_user + SMALL_PROGRAM, OMP_NUM_THREADS="1")) == (1, total - 1)
    assert len(entries_in(folder)) == total - 1


def test_a_cache_folder_that_cannot_be_made_is_passed_over(child, tmp_path):
    blocker = tmp_path / "cache"
    blocker.write_text("notes")
    assert child(SMALL_PROGRAM)["kernels_compiled"] > 0
    assert blocker.read_text() == "notes"


def test_the_cache_is_private_and_what_others_can_write_is_not_trusted(child, folder):
    total = child("os.umask(0)\n" + SMALL_PROGRAM)["kernels_compiled"]
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}

    writable, linked = entries_in(folder)[:2]
    writable.chmod(0o666)
    linked.symlink_to(linked.rename(folder.parent / "elsewhere"))
    assert compiled_and_loaded(child(SMALL_PROGRAM)) == (2, total - 2)
    folder.chmod(0o777)
    assert compiled_and_loaded(child(SMALL_PROGRAM)) == (total, 0)


@pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="needs two instruction sets")
@FULL_ONLY
def test_another_processor_has_entries_of_its_own(child):
    total = child(SMALL_PROGRAM)["kernels_compiled"]
    assert child(SMALL_PROGRAM, PIRAGUA_MAX_ISA="sse2")["kernels_loaded"] == 0
    assert compiled_and_loaded(child(SMALL_PROGRAM)) == (0, total)


@FULL_ONLY
def test_another_build_has_entries_of_its_own(child, tmp_path):
    package = tmp_path / "piragua"
    total = child(SMALL_PROGRAM)["kernels_compiled"]
    # A child finds this copy first, in its own folder.
    shutil.copytree(Path(paddle.__file__).parent, package)
    assert compiled_and_loaded(child(SMALL_PROGRAM)) == (0, total)

    with (package / Path(_core.__file__).name).open("r+b") as module:
        start = module.read(1 << 16)
        build_id = start.index(struct.pack("I4s", 3, b"GNU")) + 8
        module.seek(build_id)
        module.write(bytes([start[build_id] ^ 1]))
    assert compiled_and_loaded(child(SMALL_PROGRAM)) == (total, 0)
    shutil.rmtree(package)


def test_past_its_limit_the_longest_unused_entries_go(child, folder):
    child(SMALL_PROGRAM)
    in_use = entries_in(folder)
    for entry in in_use:
        age(entry, 1000 * DAY)
    unused = [folder / f"k{days:032x}" for days in range(1, 100)]
    for days, entry in enumerate(unused, 1):
        entry.write_bytes(bytes(16 << 10))
        age(entry, days * DAY)
    abandoned, notes = folder / f"{unused[0].name}.1.draft", folder / "kernel notes"
    for file in (abandoned, notes):
        file.write_text("half")
    age(abandoned, DAY / 2)
    age(notes, 1000 * DAY)

    # Well over an eighth of the limit is written, so a trim falls due.
    more_kernels = """
        workloads.check_small_program()
        for name in "sin cos tan exp log sqrt abs floor ceil erf sinh cosh asin acos atan log2 log1p sign".split():
            for dtype in ("float32", "float64"):
                getattr(paddle, name)(paddle.ones([3], dtype))
        report(None)
    """
    child(more_kernels, PIRAGUA_CACHE_MB="1")
    assert 3 << 18 < sum(entry.stat().st_size + -entry.stat().st_size % 4096 for entry in entries_in(folder)) <= 1 << 20
    stays = [entry.exists() for entry in unused]
    assert stays == sorted(stays, reverse=True)
    assert all(entry.exists() for entry in in_use)
    assert notes.exists()
    assert not abandoned.exists()


@FULL_ONLY
def test_a_limit_of_zero_turns_the_cache_off(child, folder):
    assert child(SMALL_PROGRAM, PIRAGUA_CACHE_MB="0")["kernels_compiled"] > 0
    assert not folder.parent.exists()


def test_a_limit_that_is_no_number_is_refused(child):
    code = """
        messages = []
        for os.environ["PIRAGUA_CACHE_MB"] in ("1G", "-1", "9" * 30):
            try:
                workloads.check_small_program()
            except ValueError as error:
                messages.append(str(error))
        del os.environ["PIRAGUA_CACHE_MB"]
        workloads.check_small_program()
        report(messages)
    """
    messages = child(code)
    assert len(messages) == 3
    assert all("PIRAGUA_CACHE_MB must be a whole number" in message for message in messages)


@FULL_ONLY
def test_code_that_no_program_holds_is_unloaded(child):
    code = """
        paddle.enable_static()

        def scaler(factor):
            executor = paddle.static.Executor()
            with paddle.static.program_guard(paddle.static.Program()):
                y = paddle.static.data("x", []) * float(factor)
            return lambda: executor.run(y.program, {"x": np.float32(2)}, [y])[0].item()

        held, mappings = scaler(-3), []
        assert held() == -6
        for factor in range(2, 3000):
            assert scaler(factor)() == 2 * factor
            if factor % 100 == 0:
                with open("/proc/self/maps") as maps:
                    mappings.append(sum("r-xp" in line for line in maps))
        before = _core.counters()
        assert (held(), scaler(2)(), scaler(2999)()) == (-6, 4, 5998)
        report([mappings, before, _core.counters()])
    """
    mappings, before, after = child(code)
    assert before["kernels_compiled"] > 2990
    assert max(mappings) - mappings[0] <= 2048
    # Only the oldest had gone, and it came back from the disk.
    assert compiled_and_loaded(after) == (before["kernels_compiled"], before["kernels_loaded"] + 1)
