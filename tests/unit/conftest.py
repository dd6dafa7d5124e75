import pytest
from hypothesis import settings

from support.fleet import Fleet

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture
def fleet(tmp_path):
    def make(terms=None, **faults):
        return Fleet(tmp_path / "ledger.sqlite3", faults, **(terms or {}))

    return make
