import pytest

from coatcheck.store import master
from tests.support.database import SKIPPED, URL, empty_database


@pytest.fixture
def postgres():
    if not URL:
        pytest.skip(SKIPPED)
    with empty_database() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def where(request, tmp_path, monkeypatch):
    """The arguments of `open_store` for an empty store, on each engine."""
    monkeypatch.setenv(master.VARIABLE, master.generate())
    return tmp_path / "data", request.getfixturevalue("postgres") if request.param == "postgres" else None
