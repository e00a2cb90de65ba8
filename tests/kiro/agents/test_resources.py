import pytest


@pytest.mark.parametrize("uri", ["team", "team/", "team/*", "team/tidy", "team/*/SKILL.md"])
def test_a_skill_resource_may_name_folders(project, uri):
    project.write("team/README.md", "About our skills.")
    project.write("team/tidy/SKILL.md", "---\nname: tidy\ndescription: Sweeps up\n---\nSweep.")
    project.agent(resources=[f"skill://{uri}"])
    assert "Sweeps up" in project.first_request().text
