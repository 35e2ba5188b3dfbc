"""python -m parity.their_runs FOLDER: in Paddle's environment, runs the models that we exported to FOLDER.

NAME.job holds the names of the ways to run NAME.json, and a list of lists of feeds. NAME.done gets, for each way, the
outputs for each list of feeds, or the text of an error. Models run in a fork, since one may crash Paddle.
"""

import os
import pickle
import sys
from pathlib import Path

import paddle
from paddle import inference, static


def by_executor(prefix, all_feeds):
    paddle.enable_static()
    try:
        with static.scope_guard(static.Scope()):
            executor = static.Executor()
            program, names, fetches = static.load_inference_model(prefix, executor)
            return [executor.run(program, dict(zip(names, feeds, strict=True)), fetches) for feeds in all_feeds]
    finally:
        paddle.disable_static()


def by_predictor(prefix, all_feeds):
    config = inference.Config(f"{prefix}.json", f"{prefix}.pdiparams")
    config.disable_onednn()
    config.disable_glog_info()
    predictor, runs = inference.create_predictor(config), []
    for feeds in all_feeds:
        for name, array in zip(predictor.get_input_names(), feeds, strict=True):
            predictor.get_input_handle(name).copy_from_cpu(array)
        predictor.run()
        runs.append([predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()])
    return runs


def call(layer, feeds):
    return paddle.utils.flatten(layer(*map(paddle.to_tensor, feeds)))


def by_layer(prefix, all_feeds):
    layer = paddle.jit.load(prefix)
    return [[output.numpy() for output in call(layer, feeds)] for feeds in all_feeds]


def by_training(prefix, all_feeds):
    """The gradients of the sum of the first output's squares."""
    layer = paddle.jit.load(prefix)
    layer.train()
    call(layer, all_feeds[0])[0].square().sum().backward()
    return [[each.grad.numpy() for each in layer.parameters() if each.grad is not None]]


def run_all(jobs):
    for job in jobs:
        ways, all_feeds = pickle.loads(job.read_bytes())
        results = dict.fromkeys(ways, "Paddle crashed")
        for way in ways:
            job.with_suffix(".done").write_bytes(pickle.dumps(results))
            try:
                results[way] = globals()[f"by_{way}"](str(job.with_suffix("")), all_feeds)
            except Exception as error:
                results[way] = f"{type(error).__name__}: {error}"
        job.with_suffix(".done").write_bytes(pickle.dumps(results))


def main(folder):
    while jobs := [job for job in sorted(folder.glob("*.job")) if not job.with_suffix(".done").exists()]:
        if (child := os.fork()) == 0:
            run_all(jobs)
            os._exit(0)
        os.waitpid(child, 0)
        assert jobs[0].with_suffix(".done").exists()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
