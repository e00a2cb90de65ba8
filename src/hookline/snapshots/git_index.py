"""Runs git on a private index, to learn quickly which files in a folder have changed.

Git gets a made-up environment and a git folder of its own, so it never reads the user's
configuration, runs a hook or a filter, or writes to the project's repository. It writes no object
either, so there is nothing to pack or to collect.
"""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

_CONFIG = "[core]\n\trepositoryformatversion = 0\n\tprotectNTFS = false\n[index]\n\tversion = 4\n"
_NO_CONVERSIONS = "* -text -eol -filter -ident -working-tree-encoding\n"
_SECONDS_FOR_A_COMMAND = 120


class GitError(Exception):
    """Git failed, with this message."""


class GitIndex:
    """A private git folder that watches `root`. All paths are relative to `root`.

    Commands work on a draft of the index, which counts only once it is committed.
    """

    def __init__(self, program: str, folder: Path, root: Path, work_tree: Path) -> None:
        self.folder = folder
        self.root = root
        self.work_tree = work_tree
        self.draft = folder / "draft"
        self._program = program

    def create(self) -> None:
        for name in ("objects", "refs", "info"):
            (self.folder / name).mkdir(parents=True)
        (self.folder / "HEAD").write_text("ref: refs/heads/main\n")
        (self.folder / "config").write_text(_CONFIG)

    def disable_conversions(self) -> None:
        """Override the project's attributes, so that git hashes each file's exact bytes."""
        (self.folder / "info/attributes").write_text(_NO_CONVERSIONS)

    def begin(self) -> None:
        """Start a draft from the committed index. Git replaces an index and never edits one."""
        self.draft.unlink(missing_ok=True)
        self.draft.with_suffix(".lock").unlink(missing_ok=True)
        if (self.folder / "index").exists():
            os.link(self.folder / "index", self.draft)

    def commit(self) -> None:
        if self.draft.exists():
            self.draft.replace(self.folder / "index")

    def changed(self) -> dict[str, bool]:
        """Return the indexed files whose size, times or mode differ, and whether each is gone."""
        fields = self.fields("diff-files", "-z", "--name-status", "--relative", "--no-renames")
        return {path: status == "D" for status, path in zip(fields[::2], fields[1::2], strict=True)}

    def others(self) -> list[str]:
        """Return what is not indexed, ignored or not. A folder stands for all that it holds."""
        return [path.rstrip("/") for path in self.fields("ls-files", "-z", "-o", "--directory")]

    def add(self, paths: Iterable[str]) -> None:
        """Note the size and times of these files. One that git cannot read is left out."""
        waiting = [list(paths)]
        while waiting:
            batch = waiting.pop()
            try:
                self._update(batch, "--add", "--replace", "--info-only")
            except GitError:
                if len(batch) == 1:
                    self.remove(batch)
                else:
                    waiting += batch[: len(batch) // 2], batch[len(batch) // 2 :]

    def remove(self, paths: Iterable[str]) -> None:
        self._update(list(paths), "--force-remove")

    def sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        """Return the size of each of these blobs that the git folder has."""
        request = "".join(f"{blob}\n" for blob in blobs).encode()
        answer = self.run("cat-file", "--batch-check", "--buffer", stdin=request).decode()
        rows = map(str.split, answer.splitlines())
        return {row[0]: int(row[2]) for row in rows if row[1] == "blob"}

    def contents(self, blobs: Iterable[str]) -> dict[str, bytes]:
        """Return the bytes of each of these blobs that the git folder has."""
        request = "".join(f"{blob}\n" for blob in blobs).encode()
        answer = self.run("cat-file", "--batch", "--buffer", stdin=request) if request else b""
        found, position = {}, 0
        while position < len(answer):
            start = answer.index(b"\n", position) + 1
            blob, kind, *size = answer[position:start].decode().split()
            position = start
            if kind != "missing":
                found[blob] = answer[start : start + int(size[0])]
                position += int(size[0]) + 1
        return found

    def fields(self, *arguments: str, paths: Iterable[str] = ()) -> list[str]:
        """Run a command whose input and output are separated by NUL bytes."""
        request = os.fsencode("".join(f"{path}\0" for path in paths))
        return os.fsdecode(self.run(*arguments, stdin=request)).split("\0")[:-1]

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        environment = {
            "GIT_DIR": str(self.folder),
            "GIT_WORK_TREE": str(self.work_tree),
            "GIT_INDEX_FILE": str(self.draft),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
        }
        try:
            done = subprocess.run(
                (self._program, *arguments),
                input=stdin,
                capture_output=True,
                check=False,
                cwd=self.root,
                env=environment,
                umask=0o077,
                start_new_session=True,  # Ctrl-C is meant for the turn, and not for its snapshot.
                timeout=_SECONDS_FOR_A_COMMAND,
            )
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"git {arguments[0]} did not finish") from None
        if done.returncode:
            message = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise GitError(message or f"git {arguments[0]} failed")
        return done.stdout

    def _update(self, paths: list[str], *options: str) -> None:
        if paths:
            self.fields("update-index", *options, "-z", "--stdin", paths=paths)
