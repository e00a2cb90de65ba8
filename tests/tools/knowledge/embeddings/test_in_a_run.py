"""Search by meaning, from an agent's file to the model's result."""

import json
import os
import subprocess
from contextlib import suppress

import pytest

from tests.support.project import PATIENCE, is_running, wait_until
from tests.support.script import bash, call

SEARCH = call("knowledge", command="search", query="automobile maintenance")


@pytest.fixture(autouse=True)
def _docs(project, minilm):
    project.environ["HF_HUB_OFFLINE"] = "1"
    project.configure({"knowledge.embeddingModel": str(minilm)})
    project.write("docs/cars.md", "Change the engine oil and rotate the tyres.")
    project.write("docs/garage.md", "Repair the brakes of the car.")
    project.write("docs/money.md", "Customers get a refund within thirty days.")
    give_base(project, "best")


@pytest.fixture
def _patient(monkeypatch):
    """A busy machine may need longer to load the model than a search waits."""
    monkeypatch.setattr("hookline.tools.knowledge.embeddings.embedder._SECONDS_TO_WAIT", PATIENCE)


def give_base(project, index_type):
    base = {"type": "knowledgeBase", "source": "file://docs", "indexType": index_type}
    project.agent(resources=[base])


@pytest.mark.usefixtures("_patient")
def test_the_model_finds_by_meaning_only_what_it_may_read(project):
    project.rules(("deny", "fs_read", "docs/garage.md"))
    (result,) = project.results_of(SEARCH)
    assert result.text == "docs/cars.md:1-1\nChange the engine oil and rotate the tyres."


def test_a_fast_base_starts_no_process(project):
    give_base(project, "fast")
    (result,) = project.results_of(SEARCH)
    assert result.text == "Nothing was found."
    assert not project.path("~/.hookline/embeddings").exists()


@pytest.mark.parametrize("killed", [False, True])
def test_the_process_has_no_key_and_ends_with_hookline(project, model, killed):
    for number in range(500):
        project.write(f"docs/{number}.md", f"There are {number} more words. " * 30)
    gate, writers = project.path("gate"), []
    os.mkfifo(gate)
    model.script(SEARCH, bash("cat gate"), "Done.")

    def is_being_read():
        with suppress(OSError):
            writers.append(os.open(gate, os.O_WRONLY | os.O_NONBLOCK))
        return writers

    with project.start("chat", "--no-interactive", "-a", "go") as run:
        try:
            wait_until(is_being_read)
            found = ["pgrep", "-P", str(run.pid), "-f", "embeddings.worker"]
            worker = int(subprocess.check_output(found))
            shown = subprocess.check_output(["ps", "eww", "-p", str(worker)], text=True)
            if killed:
                run.kill()
            os.close(writers[0])
            run.wait(PATIENCE)
        finally:
            run.kill()
    wait_until(lambda: not is_running(worker))
    assert run.returncode == (-9 if killed else 0)
    assert "HF_HUB_OFFLINE" in shown
    assert "MOCK_KEY" not in shown


def test_doctor_loads_the_users_model_and_not_a_workspaces(project, model):
    def report():
        model.script("One, two, three.", bash("true"), "It printed plum.")
        run = project.run("doctor", "--format", "json", "--trust-workspace")
        assert run.returncode == 0
        return [result for result in json.loads(run.stdout) if result["check"] == "embeddings"]

    project.write(".kiro/settings/cli.json", {"knowledge.embeddingModel": "theirs"})
    assert [result["status"] for result in report()] == ["ok"]
    project.configure({"knowledge.embeddingModel": "missing"})
    (result,) = report()
    assert result["status"] == "warning"
    assert "no embedding model in ~/.hookline/missing" in result["fix"]
    give_base(project, "fast")
    assert report() == []
