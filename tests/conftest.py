import gc
import os
import signal
from pathlib import Path

import pytest

from tests.support.project import Project
from tests.support.server import APIS, ScriptedModel


@pytest.fixture
def model():
    server = ScriptedModel()
    yield server
    server.close()
    assert not server.rejections


@pytest.fixture
def project(tmp_path, model, monkeypatch):
    project = Project(tmp_path.resolve(), model)
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("HOME", str(project.home))
    return project


@pytest.fixture(params=APIS)
def api(request, project):
    """Runs a test once for each wire format."""
    project.use_api(request.param)
    return request.param


@pytest.fixture(scope="session")
def corpus():
    """Real configuration files, which are only ever read."""
    if not (folder := os.environ.get("HOOKLINE_CORPUS")):
        pytest.skip("HOOKLINE_CORPUS is not set")
    return Path(folder)


def pytest_addoption(parser):
    parser.addoption("--lines", type=int, default=600, help="command lines to try in real bash")
    parser.addoption("--agents", type=int, default=30, help="generated agents to upgrade")
    parser.addoption("--seeds", type=int, default=1, help="times to run each stress test")


def pytest_configure():
    gc.set_threshold(100_000)  # As the command does.
    # A job in the background starts with SIGINT ignored, one under nohup with SIGHUP ignored, and
    # every child would inherit that. A handler is not inherited, so children get the default.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)


def pytest_collection_finish():
    gc.freeze()  # The modules and the tests are never garbage, so no collection need visit them.
