import pytest

from tests.support.rembric_server import RembricServer


@pytest.fixture
def server(request, sandbox):
    """The new server, unless a test is parametrized with a mode."""
    with RembricServer(getattr(request, "param", "new")) as running:
        running.connect(sandbox)
        yield running


@pytest.fixture
def shop(sandbox):
    folder = sandbox.repository()
    (folder / ".rembric").write_text("PROJECT_SLUG=shop\n")
    return folder
