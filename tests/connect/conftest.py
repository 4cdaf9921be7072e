import pytest

from tests.support.rembric_server import RembricServer


@pytest.fixture
def server():
    with RembricServer() as running:
        yield running
