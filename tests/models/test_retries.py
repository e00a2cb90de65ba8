import random

import pytest

from hookline.core.events import Retrying
from hookline.models.failures import from_payload
from hookline.models.retries import RetrySchedule
from hookline.workspace.workspace import Workspace
from tests.models.asking import ask, error_from, of
from tests.models.test_failures import failure


def failing(project, status, message):
    """Return the project's settings, and the error that its model gives with this answer."""
    workspace = Workspace(project.root, project.environ)
    model = workspace.models.choose()[0]
    return workspace.settings, from_payload(model, {"message": message}, status)


def delays(settings, error):
    """Return every wait of a request that always fails in the same way."""
    schedule = RetrySchedule(settings)
    return [retry.delay for retry in iter(lambda: schedule.after(error), None)]


@pytest.mark.parametrize("message", ["slow", "try again in 20ms"])
def test_a_rate_limit_is_waited_out_for_a_minute(project, monkeypatch, message):
    monkeypatch.setattr(random, "uniform", random.Random(1).uniform)
    settings, error = failing(project, 429, message)
    totals = [round(sum(delays(settings, error)), 6) for _ in range(2000)]
    assert 60 <= min(totals) <= max(totals) <= 61


def test_a_wait_that_the_server_asks_for_is_kept(project):
    assert delays(*failing(project, 429, "Please retry in 34.07s")) == [34.07] * 3


def test_other_failures_and_a_lower_limit_keep_to_the_count(project):
    assert len(delays(*failing(project, 503, "down"))) == 3
    project.configure({"api.maxRetries": 2})
    assert len(delays(*failing(project, 429, "slow"))) == 2


def test_geminis_retry_info(project):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34s"}]
    assert error_from(project, failure(429, details=details)).retry_after == 34


def test_the_server_may_say_whether_and_when_to_retry(project, model):
    headers = {"X-Should-Retry": "true", "retry-after-ms": 5, "retry-after": 9}
    model.script(failure(400, headers=headers), "ok")
    events = []
    assert ask(project, events=events).text == "ok"
    assert [retry.delay for retry in of(Retrying, events)] == [0.005]
    assert not error_from(project, failure(500, headers={"x-should-retry": "false"})).transient
