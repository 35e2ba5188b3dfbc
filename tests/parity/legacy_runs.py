"""python -m parity.legacy_runs write|run FOLDER, in Paddle's environment.

`write` saves a legacy program for each call of `legacy_ops`, with its feeds and results. `run` runs each NAME.json on
the feeds in NAME.feeds. A failure is saved as its message.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import paddle
from paddle import inference
from paddle.static.io import append_fetch_ops, prepend_feed_ops

from parity.legacy_ops import NAMED_CALLS


def write(prefix, kind, inputs, attributes=None, slots="Out"):
    program, feeds, outputs, fetched = paddle.static.Program(), {}, {}, []
    block = program.global_block()

    def fed(given):
        if isinstance(given, list):
            return [fed(array) for array in given]
        variable = block.create_var(name=f"in{len(feeds)}", shape=given.shape, dtype=given.dtype)
        feeds[variable.name] = given
        return variable

    for slot in slots.split():
        name, _, count = slot.lstrip("~").partition("*")
        outputs[name] = [block.create_var(name=f"{name}_{at}", dtype="float32") for at in range(int(count or 1))]
        fetched += [] if slot.startswith("~") else outputs[name]
    variables = {slot: fed(given) for slot, given in inputs.items()}
    block.append_op(type=kind, inputs=variables, outputs=outputs, attrs=attributes)
    executor = paddle.static.Executor(paddle.CPUPlace())
    tensors = executor.run(program, feeds, fetched, scope=paddle.static.Scope(), return_numpy=False)
    results = [np.array(tensor) for tensor in tensors]
    for variable, result in zip(fetched, results, strict=True):
        variable.desc.set_dtype(paddle.base.framework.convert_np_dtype_to_dtype_(result.dtype))
    prepend_feed_ops(program, list(feeds))
    append_fetch_ops(program, [variable.name for variable in fetched])
    prefix.with_suffix(".pdmodel").write_bytes(program.desc.serialize_to_string())
    prefix.with_suffix(".feeds").write_bytes(pickle.dumps(feeds))
    return results


def run(file):
    config = inference.Config(str(file), str(file.with_suffix(".pdiparams")))
    config.switch_ir_optim(False)
    config.disable_onednn()
    config.disable_glog_info()
    predictor = inference.create_predictor(config)
    feeds = pickle.loads(file.with_suffix(".feeds").read_bytes())
    return [tensor.numpy() for tensor in predictor.run([paddle.to_tensor(array) for array in feeds.values()])]


def attempt(name, function, *arguments):
    print("running", name, file=sys.stderr, flush=True)  # Paddle may abort the process
    try:
        return function(*arguments)
    except Exception as error:
        return str(error)


def main(action, folder):
    if action == "write":
        paddle.enable_static()
        results = {name: attempt(name, write, folder / name, *call) for name, call in NAMED_CALLS.items()}
    else:
        results = {file.stem: attempt(file.stem, run, file) for file in sorted(folder.glob("*.json"))}
    (folder / action).write_bytes(pickle.dumps(results))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
