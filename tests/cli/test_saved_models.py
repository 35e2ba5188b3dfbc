"""`piragua run`, `show`, `bench` and `convert`, mostly inside this process, which is quicker."""

import json
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import piragua as paddle
from piragua import _core, static
from piragua.cli import main

SVG = "{http://www.w3.org/2000/svg}"
WEIGHT = np.arange(9, dtype="float32").reshape(3, 3) / 10
X = np.linspace(-1, 1, 6, dtype="float32").reshape(2, 3)


def save_model(prefix, name="x", output="y"):
    """`steps` times x = tanh(x @ WEIGHT), and then a softmax."""
    paddle.enable_static()
    program, startup, executor = static.Program(), static.Program(), static.Executor()
    with static.program_guard(program, startup):
        x, steps = static.data(name, [-1, 3]), static.data("steps", [], "int64")
        weight = static.create_parameter([3, 3], "float32", default_initializer=paddle.nn.initializer.Assign(WEIGHT))
        start = [paddle.zeros([], "int64"), x]
        last = static.nn.while_loop(lambda i, _: i < steps, lambda i, h: [i + 1, paddle.tanh(h @ weight)], start)[1]
        y = paddle.nn.functional.softmax(last)
        y.name = output
    executor.run(startup)
    static.save_inference_model(str(prefix), [x, steps], [y], executor, program=program)
    paddle.disable_static()


def expected(steps=2):
    x = X
    for _ in range(steps):
        x = np.tanh(x @ WEIGHT)
    return np.exp(x) / np.exp(x).sum(1, keepdims=True)


@pytest.fixture
def piragua(tmp_path, monkeypatch, capsys):
    """Runs a command beside the folder `model` and its two inputs, and gives its output, or else its error."""
    monkeypatch.chdir(tmp_path)
    save_model(tmp_path / "model" / "net")
    np.save("x.npy", X)
    np.save("steps.npy", np.int64(2))

    def command(words, *more, status=0):
        try:
            found = main([*words.split(), *more])
        except SystemExit as stop:
            found = stop.code
        output = capsys.readouterr()
        assert found == status, output.err
        return output.err if status else output.out

    return command


RUN = "run model --input steps=steps.npy --output out.npz --input"


@pytest.mark.parametrize("x", [X, X.astype("float64"), np.asfortranarray(X), X.astype(">f4")], ids=range(4))
def test_run_writes_the_outputs(piragua, x):
    np.save("页 a=b.npy", x)
    assert "y  float32[2, 3]" in piragua(RUN, "x=页 a=b.npy")
    with np.load("out.npz") as outputs:
        assert list(outputs) == ["y"]
        np.testing.assert_allclose(outputs["y"], expected(), atol=1e-6)


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def claim_a_huge_size(path):
    with open(path, "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**12, 3)})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: np.save(path, np.array([Trap()])), "x.npy is not a whole .npy file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "x.npy is not a whole .npy file"),
        (lambda path: path.write_bytes(b""), "x.npy is not a whole .npy file"),
        (claim_a_huge_size, "x.npy is not a whole .npy file"),
        (lambda path: np.save(path, np.array(["text"])), "x.npy: tensors cannot hold"),
        (os.remove, "x.npy: No such file"),
        (lambda path: np.save(path, X.astype("int32")), "'x' is float32, but was given int32"),
        (lambda path: np.save(path, X.T), "'x' was declared as float32[-1, 3]"),
        (lambda path: Path("model/net.pdiparams").write_bytes(b""), "net.pdiparams"),
    ],
)
def test_a_failed_run_names_the_cause_and_keeps_the_old_output(piragua, spoil, cause):
    Path("out.npz").write_text("old")
    spoil(Path("x.npy"))
    before = sorted(os.listdir())
    assert cause in piragua(RUN, "x=x.npy", status=1)
    assert Path("out.npz").read_text() == "old"
    assert sorted(os.listdir()) == before


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("run model --input x=x.npy", 1, "'steps' is missing"),
        ("run model --input z=x.npy", 1, "no input named 'z'; it takes ['x', 'steps']"),
        ("run model --input x.npy", 1, "say which input"),
        ("run model --input x=x.npy --input x=x.npy", 1, "given twice"),
        ("run model --input x=x.npy --input steps=steps.npy -o x.npy", 1, "one of the files that are read"),
        ("run nowhere", 1, "nowhere"),
        ("bench model", 1, "--shape x=1,3"),
        ("bench model --shape x=2,4", 1, "[?, 3], not [2, 4]"),
        ("bench model --shape x=100000000000000,3", 1, "cannot allocate"),
        ("bench model --shape x=-1,3", 2, "expected sizes"),
        ("bench model --runs 0", 2, "positive"),
        ("show model --ir nothing", 2, "choose from import, functionalise"),
        ("show model --shape x=2,3", 2, "need --svg"),
        ("show model --svg model/net.json", 1, "one of the files that are read"),
        ("convert model", 2, "--output"),
        ("convert model -o model --force", 1, "one of the files that are read"),
    ],
)
def test_bad_commands(piragua, words, status, cause):
    assert cause in piragua(words, status=status)


@pytest.mark.parametrize("command", ["run", "show", "bench", "convert"])
def test_help(piragua, command):
    assert "its folder, its prefix" in " ".join(piragua(command, "--help").split())


def test_the_real_command_prints_no_traceback(python):
    error = python("-m", "piragua", "show", "nowhere", status=1).stderr
    assert error.startswith("piragua: ")
    assert error.count("\n") == 1


def test_show_lists_the_model_even_without_its_weights(piragua):
    summary = " ".join(piragua("show model").split())
    for part in ("x float32[?, 3]", "steps int64[]", "outputs y float32[?, 3]", "9 numbers", "1 pd_op.while"):
        assert part in summary
    os.remove("model/net.pdiparams")
    assert "whose file is missing" in piragua("show model")
    assert "while(" in piragua("show model --ir import")


def test_show_prints_each_stage_that_its_help_names(piragua):
    stages = re.search(r"a stage: (.*?) --svg", " ".join(piragua("show --help").split()))[1]
    texts = {stage: piragua("show model --ir", stage) for stage in re.split(", | or ", stages)}
    assert "softmax(" in texts["import"]
    assert "softmax(" not in texts["decompose"]
    assert "launch" in texts["plan_memory"]


def boxes(path, kind):
    """The lines in each node or cluster of a drawing."""
    groups = (group for group in ElementTree.parse(path).iter(f"{SVG}g") if group.get("class") == kind)
    return [[text.text.replace("\xa0", " ").strip() for text in group.iter(f"{SVG}text")] for group in groups]


def test_show_draws_loops_and_fused_kernels(piragua):
    piragua("show model --shape x=5,3 --svg out.svg")
    assert boxes("out.svg", "cluster") == [["loop"]]
    kernels = [lines[1:] for lines in boxes("out.svg", "node") if lines[0].startswith("kernel")]
    assert ["matmul [5, 3]", "tanh [5, 3]"] in kernels


def test_names_stay_text(piragua):
    name = '"] a -> b [URL="x" \\N &amp; <script>é\\'
    save_model("odd/net", name, "\x1b[2J\n")
    piragua("show odd --svg out.svg")
    assert {name, "\\x1b[2J\\n"} <= {lines[0] for lines in boxes("out.svg", "node")}
    assert {element.tag.removeprefix(SVG) for element in ElementTree.parse("out.svg").iter()}.isdisjoint(
        {"a", "script"}
    )
    assert "\x1b" not in piragua("show odd")


def test_a_missing_or_failing_dot_keeps_the_old_drawing(piragua, monkeypatch, tmp_path):
    Path("out.svg").write_text("old")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "install the package graphviz" in piragua("show model --svg out.svg", status=1)
    Path("dot").write_text("#!/bin/sh\necho '<svg'; echo broken >&2; exit 3\n")
    Path("dot").chmod(0o755)
    assert "status 3: broken" in piragua("show model --svg out.svg", status=1)
    assert Path("out.svg").read_text() == "old"


def test_bench_lists_kernels_with_their_ops_and_shapes(piragua):
    report = piragua("bench model --shape x=7,3 --input steps=steps.npy --runs 2 --kernels all")
    assert re.search(r"ms +median of 2 runs", report)
    assert re.search(r"KiB +weights", report)
    rows = report.partition(" steps\n")[2].splitlines()[1:]
    assert any("softmax([7, 3]) -> [7, 3]" in row for row in rows)
    assert any(" loop " in row for row in rows)
    assert sum(float(row.split()[1][:-1]) for row in rows) == pytest.approx(100, abs=1)
    assert "the 1 slowest" in piragua("bench model --shape x=7,3 --runs 1 --kernels 1")


def test_inspecting_leaves_other_programs_alone(piragua):
    piragua("bench model --shape x=7,3 --runs 1")
    paddle.ones([2]) + 1
    assert _core.take_recorded_steps() == ([], 0)


def test_convert_replaces_files_only_when_told_to(piragua):
    assert "new/net.json" in piragua("convert model -o new/")
    Path("new/net.json").write_text("old")
    assert "--force" in piragua("convert model -o new/net.json", status=1)
    assert Path("new/net.json").read_text() == "old"
    piragua("convert model -o new/net --force")
    piragua("run new --input x=x.npy --input steps=steps.npy -o out.npz")
    np.testing.assert_allclose(np.load("out.npz")["y"], expected(), atol=1e-6)


@pytest.mark.skipif(not os.environ.get("PIRAGUA_MODELS"), reason="needs PIRAGUA_MODELS")
def test_a_converted_legacy_model_gives_the_same_answers(piragua):
    shutil.copytree(Path(os.environ["PIRAGUA_MODELS"], "ch_ppocr_mobile_v2.0_cls"), "legacy")
    np.save("image.npy", np.random.default_rng(0).random((2, 3, 48, 192), "float32"))
    piragua("convert legacy -o new/")
    assert json.loads(Path("new/inference.json").read_text())["base_code"]["magic"] == "pir"
    for folder in ("legacy", "new"):
        piragua(f"run {folder} --input image.npy -o {folder}.npz")
    np.testing.assert_equal(dict(np.load("new.npz")), dict(np.load("legacy.npz")))
