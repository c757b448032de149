import pytest

from tests.audit.traffic import Desk


@pytest.fixture
def desk(start, make_agent, provider):
    """Starts a proxy with a store of its own, and gives ways to use it and to audit it."""
    return lambda policy=None, **changes: Desk(start(policy, **changes), make_agent, provider)
