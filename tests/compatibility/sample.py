"""Puts the files that an earlier release stored into a test's project."""

import json
import os
from datetime import datetime
from hashlib import sha256

NEUTRAL_FOLDER = "/srv/sample"
NEUTRAL_URL = "http://127.0.0.1:8000/v1"
PNG = b"\x89PNG\r\n\x1a\n"


def workspace_key(root):
    """Return the name of the folder in which a workspace's saved rules and trust are kept."""
    return sha256(os.fsencode(root)).hexdigest()[:16]


def install_sample(sample, project):
    """Copy `sample` into `project`, and return what its release made of the same files."""
    folder = project.root.parent
    keys = workspace_key(f"{NEUTRAL_FOLDER}/project"), workspace_key(project.root)
    for source in filter(os.path.isfile, sample.rglob("*")):
        text = source.read_text("utf-8")
        text = text.replace(NEUTRAL_FOLDER, str(folder)).replace(NEUTRAL_URL, project.model.url)
        path = project.write(str(folder / str(source.relative_to(sample)).replace(*keys)), text)
        if path.suffix == ".jsonl":  # Git keeps no file times, and sessions are listed by them.
            written = datetime.fromisoformat(json.loads(text.splitlines()[-1])["time"]).timestamp()
            os.utime(path, (written, written))
    return json.loads((folder / "observed.json").read_text())
