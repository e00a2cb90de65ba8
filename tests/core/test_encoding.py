import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.hooks import hook, install
from tests.support.script import bash, call


@pytest.fixture(scope="module")
def latin_1(tmp_path_factory):
    folder, name = tmp_path_factory.mktemp("locales"), "de_DE.ISO-8859-1"
    command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / name]
    if not shutil.which("localedef") or subprocess.run(command, check=False).returncode:
        pytest.skip("The locale cannot be built here.")
    return {"LOCPATH": str(folder), "LC_ALL": name}


@pytest.mark.parametrize("is_ascii", [False, True])
def test_commands_hooks_names_and_stdout_work_in_any_locale(project, model, latin_1, is_ascii):
    project.environ |= {"LC_ALL": "C", "PYTHONUTF8": "0"} if is_ascii else latin_1
    install(project, hook("UserPromptSubmit", 'echo "✗ $USER_PROMPT"'))
    model.script([call("fs_write", path="✓.txt", text="é"), bash("echo ✓ $LC_ALL *.txt")], "✓")
    done = project.chat("--trust-all-tools", "--trust-workspace", "日本")
    assert (done.returncode, done.stdout) == (0, "✓\n")
    assert "✗ 日本" in model.last.prompts[0]
    assert model.last.results[1] == f"✓ {project.environ['LC_ALL']} ✓.txt\n"


def test_a_prompt_in_the_locales_encoding_is_understood(project, model, latin_1):
    project.environ |= latin_1
    model.script("ok")
    project.chat(os.fsdecode("grün".encode("latin-1")))
    assert model.last.prompts == ["grün"]


def test_a_program_in_such_a_locale_can_run_any_command(project, model, latin_1):
    model.script(bash("echo ✓"), "ok")
    program = f"""
import asyncio, hookline
async def main():
    async with hookline.open_session({json.dumps(str(project.root))}, approve=lambda _: True) as s:
        await s.run("go")
asyncio.run(main())"""
    subprocess.run([sys.executable, "-c", program], env=project.environ | latin_1, check=True)
    assert model.last.results == ["✓\n"]
