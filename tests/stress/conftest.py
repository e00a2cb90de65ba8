import random

import pytest


def pytest_generate_tests(metafunc):
    if "rng" in metafunc.fixturenames:
        metafunc.parametrize("rng", range(metafunc.config.getoption("--seeds")), indirect=True)


@pytest.fixture
def rng(request):
    return random.Random(request.param)
