"""These tests are skipped without PostgreSQL."""

import pytest

from tests.support.postgres import IS_INSTALLED, running


@pytest.fixture
def postgres():
    if not IS_INSTALLED:
        pytest.skip("PostgreSQL or psycopg is not installed")
    return running()


@pytest.fixture
def url(postgres, tmp_path):
    """An empty database."""
    return postgres.url(tmp_path)
