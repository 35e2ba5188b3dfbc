import numpy as np
import pytest

import piragua
from parity.harness import all_cases


def differences(ours, theirs, case, where="result"):
    if isinstance(theirs, dict) and isinstance(ours, dict) and ours.keys() == theirs.keys():
        for key in theirs:
            yield from differences(ours[key], theirs[key], case, f"{where}[{key!r}]")
    elif isinstance(theirs, list | tuple) and type(ours) is type(theirs) and len(ours) == len(theirs):
        for i, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(*pair, case, f"{where}[{i}]")
    elif type(ours) is not type(theirs) or isinstance(theirs, dict | list | tuple):
        yield f"{where}: {ours!r}, but Paddle gives {theirs!r}"
    elif isinstance(theirs, np.ndarray):
        tolerance = {"rtol": case.rtol, "atol": case.atol} if theirs.dtype.kind in "fc" else {"rtol": 0, "atol": 0}
        try:
            np.testing.assert_allclose(ours, theirs, strict=True, **tolerance)
        except AssertionError as error:
            yield f"{where}: {error}"
    elif ours != theirs:
        yield f"{where}: {ours!r}, but Paddle gives {theirs!r}"


@pytest.mark.parametrize("case_name", all_cases())
def test_matches_paddle(case_name, on_paddle):
    case, theirs = all_cases()[case_name], on_paddle(case_name)
    found = list(differences(case.run(piragua), theirs, case))
    assert not found, "\n".join(found)
