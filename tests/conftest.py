from uuid import uuid4

import pytest

from tests.servers import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real server for every test that need not stop it."""
    with Server("--data", tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture
def name():
    """A model name that no other test uses."""
    return f"m{uuid4().hex[:12]}"
