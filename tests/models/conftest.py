import pytest

from metaevo.models import retry
from metaevo.models.client import Models
from metaevo.models.options import ModelOptions
from metaevo.program import Program


@pytest.fixture(autouse=True)
def short_back_off(monkeypatch):
    monkeypatch.setattr(retry, "BACK_OFF", (0.001, 0.001, 0.001))


@pytest.fixture
def hub(program, write):
    """Models as a new command would see them. `main` is the entry of the model of that name."""

    def hub(main=None, *, reuse=True, ledger=None, folders=(), **options):
        if main:
            write("metaevo.yaml", {"models": {"main": {"model": "test-model"} | main}})
        return Models(Program(program.root), ModelOptions(**options), reuse=reuse, ledger=ledger, folders=folders)

    return hub
