import re

from hookline.commands.dispatch import _TERMINAL_COMMANDS, COMMANDS, KIRO_ONLY_COMMANDS

OURS = {*COMMANDS, *_TERMINAL_COMMANDS}


def test_help_groups_every_command_and_many_skills_add_few_rows(project, model):
    bare = project.chat("/help").stdout
    assert sorted(re.findall(r"(?m)^  /([\w-]+)", bare)) == sorted(OURS)
    assert "\n\nChanges\n  /diff" in bare
    for row in re.findall(r"(?m)^  .*", bare):
        assert len(row) < 80
        assert "  " not in row.strip() or re.match(r".{31}  \S", row), row
    for n in range(90):
        text = f"---\nname: skill-{n}\ndescription: Does job {n}\n---\nGo."
        project.write(f".kiro/skills/skill-{n}/SKILL.md", text)
    full = project.chat("/help").stdout
    assert full.startswith(bare + "\nSkills (90;")
    assert full.count("\n") <= bare.count("\n") + 6
    assert len(re.findall(r"/skill-(\d+) +Does job \1", project.chat("/help skills").stdout)) == 90
    assert "Does job 7" in project.chat("/help /Skill-7").stdout
    assert "Did you mean 'undo'" in project.chat("/help udno").stderr


def test_a_command_that_only_kiro_has_points_to_one_of_ours(project, model):
    for name, pointer in KIRO_ONLY_COMMANDS.items():
        assert name not in OURS, f"Remove {name} from kiro_only.py."
        assert set(re.findall(r"/([\w-]+)", pointer)) <= OURS, name
    assert "/usage" in project.chat("/stats").stderr
    assert "/usage" in project.chat("/help stats").stdout
    assert not model.requests
