import pytest


@pytest.fixture(autouse=True)
def _quick_default_method(few_rounds):
    """The manual's commands run the automatic ensemble at its full size."""
