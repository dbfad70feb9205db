import pytest

from tests.broker.scenario import Scenario


@pytest.fixture
def orders(kafka, workers, tmp_path):
    """A source of two partitions with some rows, and a topology with one view of it. No worker has run."""
    return Scenario(kafka, workers, tmp_path).begin()


@pytest.fixture
def scenario(kafka, workers, tmp_path):
    """The same, before its source exists."""
    return Scenario(kafka, workers, tmp_path)
