import pytest

from tests.support.backends import Chat, configure
from tests.support.remembrance import Remembrance


@pytest.fixture
def shop(sandbox):
    return sandbox.repository("shop")


@pytest.fixture
def chat(sandbox, shop):
    return Chat(sandbox, shop)


@pytest.fixture
def registry(sandbox):
    with Remembrance() as stand_in:
        configure(sandbox, "registry", "remembrance", url=stand_in.url)
        yield stand_in
