import pytest

from tests.support.knowledge import Base


@pytest.fixture
def base(tmp_path):
    return Base(tmp_path)
