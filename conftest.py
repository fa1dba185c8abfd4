"""What both the tests and the docstrings' examples need."""

import pytest


@pytest.fixture(scope="session", autouse=True)
def _state_folder(tmp_path_factory):
    """Keep the list of written files out of the real home folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AGREEMENT_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        yield
