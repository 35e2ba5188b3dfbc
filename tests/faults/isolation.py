"""Runs code that may crash or hang in a forked child, so that one fault costs one test."""

import os
import pickle
import resource
import signal
import threading
import traceback
from pathlib import Path

MEGABYTE = 1 << 20


def in_child(function, cpu_seconds=60):
    """What `function` returns. It is an AssertionError if it raises, crashes or uses up its processor time."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            stop_after(cpu_seconds)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            try:
                outcome = function(), None
            except BaseException:
                outcome = None, traceback.format_exc()
            with open(writer, "wb") as pipe:
                pickle.dump(outcome, pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        sent = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status != -signal.SIGPROF, "it does not end"
    assert status >= 0, f"it dies of {signal.Signals(-status).name}"
    assert sent, f"it exits with {status}"
    result, failure = pickle.loads(sent)
    assert failure is None, failure
    return result


def stop_after(cpu_seconds):
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


def leave_address_space(megabytes):
    """Lets this process map only so much more; None lifts the limit."""
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    if megabytes is None:
        return resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + int(megabytes * MEGABYTE), hard))


def on_thread(function, stack_kilobytes):
    """What `function` returns on a new thread with a stack of that size."""
    outcome = {}

    def work():
        try:
            outcome["result"] = function()
        except BaseException as error:
            outcome["error"] = error

    usual = threading.stack_size(stack_kilobytes << 10)
    thread = threading.Thread(target=work)
    thread.start()
    threading.stack_size(usual)
    thread.join()
    if "error" in outcome:
        raise outcome["error"]
    return outcome["result"]
