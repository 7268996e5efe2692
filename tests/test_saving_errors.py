"""A mistake in a call of ``save`` is told in the caller's terms."""

import pytest

from skbayesdisc import save
from tests.common import blobs, lie


def test_errors_name_the_callers_path_and_leave_nothing_behind(tmp_path):
    model = lie().fit(*blobs())
    with pytest.raises(FileNotFoundError, match=r"model\.zip"):
        save(model, tmp_path / "absent" / "model.zip")
    with pytest.raises(TypeError, match="The path comes second"):
        save(tmp_path / "model.zip", model)
    assert not list(tmp_path.iterdir())
