"""The small names that model code imports."""

import functools
import hashlib
import http.server
import tarfile
import threading
import zipfile
from pathlib import Path

import pytest

import piragua as paddle
from piragua.common_ops_import import VarDesc, Variable, check_type, check_variable_and_dtype, convert_dtype
from piragua.utils import deprecated, require_version, try_import
from piragua.utils.download import get_path_from_url


def test_argument_checks_hold_in_static_mode_only():
    check_variable_and_dtype(paddle.ones([1]), "x", ["int64"], "mine")
    paddle.enable_static()
    x = paddle.static.data("x", [-1, 2], VarDesc.VarType.BF16)
    check_variable_and_dtype(x, "x", ["uint16"], "mine")
    with pytest.raises(TypeError, match="mine: x must hold .* not uint16"):
        check_variable_and_dtype(x, "x", ["float32"], "mine")
    with pytest.raises(TypeError, match="mine: y must be"):
        check_type(1, "y", Variable, "mine")
    with pytest.raises(TypeError, match="float"):
        paddle.check_shape([1, 2.0], "mine")


def test_the_older_names_of_dtypes():
    names = "BOOL UINT8 INT8 INT16 INT32 INT64 FP16 FP32 FP64 COMPLEX64 COMPLEX128".split()
    assert [convert_dtype(getattr(VarDesc.VarType, name)) for name in names] == [
        name.lower().replace("fp", "float") for name in names
    ]


def test_methods_work_on_values_too(evaluate):
    x = paddle.to_tensor([[4.5, -8.0]])
    with paddle.static.name_scope("mine"):
        found = evaluate(
            x.long() >> 1, 1 << x.int().abs(), x.mT.contiguous().to("float64"), x.new_ones(1).type_as(x.int())
        )
    assert [(each.tolist(), each.dtype.name) for each in found] == [
        ([[2, -4]], "int64"),
        ([[16, 256]], "int32"),
        ([[4.5], [-8]], "float64"),
        ([1], "int32"),
    ]


def test_a_lazy_parameter_takes_no_memory_until_it_is_initialised():
    before = paddle._core.counters()["bytes_in_use"]
    with paddle.LazyGuard():
        layer = paddle.nn.Linear(500, 500)
    assert paddle._core.counters()["bytes_in_use"] - before < 5000
    layer.weight.initialize()
    assert layer.weight.numpy().std() > 0.01
    assert not layer.weight.stop_gradient
    with pytest.raises(AssertionError, match="already"):
        layer.weight.initialize()


def test_flags_are_set_together_or_not_at_all():
    with pytest.raises(ValueError, match="FLAGS_nonesuch"):
        paddle.set_flags({"FLAGS_call_stack_level": 2, "FLAGS_nonesuch": 1})
    with pytest.raises(NotImplementedError, match="FLAGS_check_nan_inf"):
        paddle.set_flags({"FLAGS_check_nan_inf": True})
    assert paddle.get_flags("FLAGS_call_stack_level") == {"FLAGS_call_stack_level": 1}


def test_batch():
    assert list(paddle.batch(lambda: range(5), 2)()) == [[0, 1], [2, 3], [4]]
    assert list(paddle.batch(lambda: range(5), 2, drop_last=True)()) == [[0, 1], [2, 3]]


def test_deprecation_and_requirements():
    with pytest.warns(UserWarning, match="Use paddle.new instead"):
        assert deprecated("paddle.new", level=1)(lambda: 1)() == 1
    with pytest.raises(RuntimeError, match="deprecated since 2.0"):
        deprecated(since="2.0", level=2)(lambda: 1)()
    with pytest.raises(ImportError, match="pip install nonesuch"):
        try_import("nonesuch.part")
    require_version("2.6", "3.3.1")
    with pytest.raises(RuntimeError, match="3.10 or later"):
        require_version("3.10")


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder, and the URL at which a server of this test's own offers it."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (folder := tmp_path / "served").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_download_is_checked_and_kept(served, tmp_path):
    folder, url = served
    (folder / "w.pdparams").write_bytes(b"weights")
    cache = tmp_path / "cache"
    with pytest.raises(RuntimeError, match="MD5"):
        get_path_from_url(f"{url}/w.pdparams", cache, "0" * 32)
    assert list(cache.iterdir()) == []
    path = get_path_from_url(f"{url}/w.pdparams", cache, hashlib.md5(b"weights").hexdigest())
    (folder / "w.pdparams").unlink()
    assert get_path_from_url(f"{url}/w.pdparams", cache) == path
    with pytest.raises(RuntimeError, match="404"):
        get_path_from_url(f"{url}/w.pdparams", cache, check_exist=False)
    assert Path(path).read_bytes() == b"weights"


def test_an_archive_is_unpacked_inside_its_folder(served, tmp_path):
    folder, url = served
    (file := tmp_path / "file").write_text("text")
    with tarfile.open(folder / "one.tar.gz", "w:gz") as archive:
        archive.add(file, "model/a")
    with zipfile.ZipFile(folder / "two.zip", "w") as archive:
        archive.write(file, "a")
        archive.write(file, "b")
    with tarfile.open(folder / "bad.tar", "w") as archive:
        archive.add(file, "../a")
    cache = tmp_path / "cache"
    for name, unpacked in {"one.tar.gz": "model", "two.zip": "two"}.items():
        assert get_path_from_url(f"{url}/{name}", cache) == str(cache / unpacked)
        assert (cache / unpacked / "a").read_text() == "text"
    with pytest.raises(RuntimeError, match="out of its folder"):
        get_path_from_url(f"{url}/bad.tar", cache)
    assert not (tmp_path / "a").exists()


def test_run_check_passes_and_leaves_no_trace(evaluate, capsys):
    before = paddle.in_dynamic_mode(), paddle.get_rng_state()
    paddle.utils.run_check()
    assert "works" in capsys.readouterr().out
    assert (paddle.in_dynamic_mode(), paddle.get_rng_state()) == before
    assert paddle.static.default_main_program().num_ops() == 0 and not paddle.static.global_scope().names()
