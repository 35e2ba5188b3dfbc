import functools
import http.server
import shutil
import threading

import pytest

import piragua as paddle

HUBCONF = '''
import piragua
from hub_test_sizes import WIDTH

dependencies = ["numpy"]

def tiny(outputs=1):
    """One layer."""
    return piragua.nn.Linear(WIDTH, outputs)
'''


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder with a repository in it, and the address at which it is served."""
    folder = tmp_path / "site"
    (folder / "zoo-main").mkdir(parents=True)
    (folder / "zoo-main/hubconf.py").write_text(HUBCONF)
    (folder / "zoo-main/hub_test_sizes.py").write_text("WIDTH = 3")
    monkeypatch.setenv("PADDLE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "*")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_folder_offers_its_models(site):
    repository = site[0] / "zoo-main"
    assert paddle.hub.list(repository, source="local") == ["tiny"]
    assert paddle.hub.help(repository, "tiny", source="local") == "One layer."
    assert paddle.hub.load(repository, "tiny", source="local", outputs=2).weight.shape == [3, 2]
    with pytest.raises(RuntimeError, match="no function named 'huge'"):
        paddle.hub.load(repository, "huge", source="local")


def test_a_remote_repository_is_fetched_once(site, monkeypatch):
    folder, address = site
    monkeypatch.setattr(paddle.hub, "_HOSTS", {"github": (address + "/{branch}.zip", "main")})
    shutil.make_archive(folder / "main", "zip", folder, "zoo-main")
    assert paddle.hub.list("owner/zoo") == ["tiny"]
    (folder / "main.zip").unlink()
    with pytest.raises(RuntimeError, match="could not download"):
        paddle.hub.list("owner/zoo", force_reload=True)
    assert paddle.hub.list("owner/zoo") == ["tiny"]


def test_weights_come_from_an_address(site):
    folder, address = site
    paddle.save({"w": paddle.to_tensor([1, 2])}, folder / "w.pdparams")
    shutil.make_archive(folder / "w", "zip", folder, "w.pdparams")
    with pytest.raises(RuntimeError, match="MD5"):
        paddle.hub.load_state_dict_from_url(f"{address}/w.pdparams", check_hash="0" * 32)
    assert isinstance(paddle.hub.load_state_dict_from_url(f"{address}/w.pdparams")["w"], paddle.Tensor)
    assert paddle.hub.load_state_dict_from_url(f"{address}/w.zip", map_location="numpy")["w"].tolist() == [1, 2]
