import pytest

from tests.support.emulator import Emulator


@pytest.fixture
def terminal(project):
    """Starts the command in an emulator."""
    started = []

    def start(*arguments, **options):
        started.append(Emulator(project, *arguments, **options))
        return started[-1]

    yield start
    for emulator in started:
        emulator.child.close(force=True)
        assert "Traceback" not in emulator.raw, emulator.text
