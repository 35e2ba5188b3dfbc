import warnings

import pytest


@pytest.fixture(autouse=True)
def no_silent_fallback():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message="to_static")
        yield
