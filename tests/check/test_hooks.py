import pytest

from hookline.core.diagnostics import Findings
from hookline.kiro.hooks.reader import read_hook_file
from tests.support.hooks import hook, install


@pytest.mark.parametrize(
    ("entry", "codes"),
    [
        (hook("PreToolUse", "true", matcher="shel"), ["dead-matcher"]),
        (hook("PreToolUse", "true", matcher="Bash|Edit"), ["dead-matcher"]),
        (hook("PreToolUse", "true", matcher="fs_read"), ["matcher-dialect"]),
        (
            hook("preToolUse", "true", matcher="read|write", name="preToolUse-0"),
            ["matcher-dialect"],
        ),
        (hook("PostFileSave", "true", matcher="**/*.py"), ["matcher-dialect"]),
        (hook("PreToolUse", "true", matcher="(shell"), ["bad-pattern"]),
        (hook("Stop", "true", matcher="shell"), ["unused-key"]),
        (hook("Stop", "A=1 python3 scripts/gone.py"), ["missing-script"]),
        (hook("Stop", "bash -eu --noprofile scripts/gone.sh"), ["missing-script"]),
        (hook("Stop", "python3 -um package.sh"), []),
        (hook("Stop", "echo $CLAUDE_PROJECT_DIR {{file}}"), ["unset-variable"] * 2),
        (hook("Stop", "echo ${HOOK_A:-8} ${HOOK_B-x} ${HOOK_C:+x} ${HOOK_D+$HOOK_D}"), []),
        (hook("Stop", ": ${HOOK_A:=x} ${HOOK_B=x}; echo $HOOK_A $HOOK_B"), []),
        (hook("Stop", "read -r -d '' a FILE; printf -v HOOK_A x; echo $FILE $HOOK_A"), []),
        (hook("Stop", "mapfile -t FILES; HOOK_A+=x; echo ${FILES[0]} $HOOK_A"), []),
        (hook("Stop", "jq --arg file x '$file'"), []),
        (hook("Stop", "echo ${HOOK_A:-$HOOK_B} ${HOOK_C:?} ${HOOK_D%x}"), ["unset-variable"] * 3),
        (hook("Stop", "echo --file=$file; read -r a <$FILE"), ["unset-variable"] * 2),
        (hook("Manual", "true"), ["manual-hook"]),
        (hook("PreToolUse", "FILE=$KIRO_FILE_PATH; echo $FILE {{filePath}}", matcher="write"), []),
    ],
)
def test_findings(project, entry, codes):
    install(project, entry)
    assert [code for _, code, _ in project.findings()] == codes


def test_every_real_hook_file_loads_or_says_why_not(corpus):
    loaded = 0
    for path in corpus.glob("*hooks/*/*"):
        hooks = read_hook_file(path, findings := Findings())
        loaded += bool(hooks)
        assert hooks or {"hook-shape", "unknown-trigger", "missing-key"} & {
            f.code for f in findings
        }
    assert loaded == 77


def test_hook_files_and_scripts_that_cannot_work(project):
    project.write("guard.sh", "exit 2\r\n")
    project.write(".kiro/hooks/scripts/data.json", {})
    for name in ("a.json", "b.jsonc", "team/c.json"):
        install(project, hook("Stop", "bash guard.sh"), name=f".kiro/hooks/{name}")
    codes = [code for _, code, _ in project.findings()]
    assert codes == ["missing-script", "misplaced-file", "misplaced-file"]
