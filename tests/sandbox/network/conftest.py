import pytest

from tests.support.sites import Site


@pytest.fixture
def site():
    """Starts a server at an address on loopback."""
    started = []

    def start(host="127.0.0.1"):
        try:
            started.append(Site(host))
        except OSError:
            pytest.skip(f"This machine's loopback has no {host}")
        return started[-1]

    yield start
    for server in started:
        server.close()
