import subprocess
import sys

import piragua as paddle
from python import resumable_run


def test_a_run_resumed_in_a_new_process_equals_the_uninterrupted_one_bit_for_bit(tmp_path):
    def bits(run, suffix):
        state = paddle.load(tmp_path / f"{run}{suffix}", return_numpy=True)
        return {key: value.tobytes() if hasattr(value, "tobytes") else value for key, value in state.items()}

    for mode in ("eager", "static"):
        resumable_run.train(mode, 1, resumable_run.EPOCHS, None, tmp_path / f"{mode} whole")
        resumable_run.train(mode, 1, 2, None, tmp_path / f"{mode} stopped")
    subprocess.run([sys.executable, resumable_run.__file__, tmp_path], check=True)
    for mode in ("eager", "static"):
        for suffix in (".pdparams", ".pdopt"):
            assert bits(f"{mode} resumed", suffix) == bits(f"{mode} whole", suffix) != bits(f"{mode} stopped", suffix)
        losses = [bits(f"{mode} {run}", ".progress")["losses"] for run in ("resumed", "whole")]
        assert losses[0] == losses[1] and len(losses[0]) == 12
