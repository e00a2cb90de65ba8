"""Language servers and knowledge bases cost nothing in a run that has neither."""

import json
import re
import subprocess
import sys


def test_they_add_no_import_and_no_prompt(project, model):
    project.write("~/.kiro/knowledge_bases/kiro_cli_default/contexts.json", "{}")
    model.script("ok")
    command = [sys.executable, "-X", "importtime", "-m", "hookline", "chat", "hi"]
    run = subprocess.run(command, env=project.environ, input="", capture_output=True, text=True)
    loaded = [line.rpartition("|")[2].strip() for line in run.stderr.splitlines()]
    assert "hookline.conversation.toolset" in loaded
    theirs = re.compile(r"knowledge|sqlite|\.lsp|language_server|commands\.code|onnx")
    assert list(filter(theirs.search, loaded)) == []
    sent = json.dumps(model.last.body)
    assert re.findall(r"(?i)knowledge|language server|find_references|diagnostics", sent) == []
    assert not project.path("~/.hookline/knowledge").exists()
