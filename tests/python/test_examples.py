from numpy.testing import assert_allclose

from examples import ode_fit


def test_the_ode_fit_finds_the_rates(tmp_path):
    assert_allclose(ode_fit.fit(400, tmp_path / "fit.png"), ode_fit.TRUE_RATES, rtol=0.05)
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
