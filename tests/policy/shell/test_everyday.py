from pathlib import Path

PROGRAMS = """pytest python ruff uv source git gh npm npx node curl sleep cargo go make nproc tee
./gradlew ./scripts/check.sh docker kubectl ls pwd cat head tail wc grep rg find sed awk jq diff du
echo printf which command mkdir touch cp mv rm sort uniq cut xargs date"""


def test_everyday_commands_whose_parts_are_allowed_run_unasked(project):
    project.rules(
        ("allow", "shell", *(f"{program} *" for program in PROGRAMS.split())),
        ("allow", "fs_write", "src/**", "build/**"),
        ("deny", "shell", "git push *", "sudo *", "rm -rf *"),
    )
    text = Path(__file__).with_name("everyday.txt").read_text()
    lines, effect = [line.replace("⏎", "\n") for line in text.splitlines()], project.judge()
    asked = [line for line in lines if effect(line) != "allow"]
    print(*asked, sep="\n")
    assert len(set(lines)) == 200
    assert len(asked) <= 10
