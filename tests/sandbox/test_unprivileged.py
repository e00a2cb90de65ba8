"""Root and other users get their namespaces in different ways, so root also tests as `nobody`."""

import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.project import COMMAND, PATIENCE, Project
from tests.support.sandbox import require_sandbox
from tests.support.script import bash

SCRIPT = """id -u > user; cat a/.env > copy; touch ~/outside; mkdir .vscode
git init -q && git -c user.name=n -c user.email=n@example.com commit -q --allow-empty -m one
mkdir -p b/c; touch b/c/mcp.json; echo /tmp > .git/commondir
chmod 0 a; chmod 100 b/c b .git; chmod 400 d"""


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already run unprivileged")
def test_the_rules_hold_for_nobody(model):
    require_sandbox()
    nobody = pwd.getpwnam("nobody")
    become = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
    become.append("env")  # setpriv itself may still start a program that only root can reach.
    if not shutil.which("setpriv") or subprocess.run([*become, COMMAND, "--version"]).returncode:
        pytest.skip("nobody cannot start this installation")
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), model)
        project.write("~/.kiro/settings/sandbox.json", {"enabled": True})
        project.rules(("deny", "fs_read", ".env"))
        project.write("a/.env", "s3cret")
        project.write("d/.env", "s3cret")
        project.write("first", SCRIPT)
        project.write("second", "chmod 755 a d; cat a/.env d/.env >> copy")
        subprocess.run(["chown", "-R", str(nobody.pw_uid), folder], check=True)
        model.script(bash("sh first"), bash("sh second"), "Done.")
        command = [*become, COMMAND, "chat", "--no-interactive", "-a", "go"]
        subprocess.run(command, cwd=project.root, env=project.environ, timeout=PATIENCE, check=True)
        assert project.read("user").strip() == str(nobody.pw_uid)
        assert not project.read("copy")
        assert not project.path("~/outside").exists()
        for planted in (".vscode", "b/c/mcp.json", ".git/commondir"):
            assert not project.path(planted).exists()
        assert os.listdir(project.path(".git/refs/heads"))
