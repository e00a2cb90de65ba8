"""Makes up the agent's work, and works out without Hookline what it does to the files."""

import os
import stat
from typing import NamedTuple

from tests.support.hooks import hook
from tests.support.script import Call, bash, call

HARD_LINKED = "linked.txt"
"""A file with a second name outside the workspace, so that it is written in place."""
USERS_FILE = "notes.txt"
"""A file that only the user changes."""
HOOKED = "hooked.txt"
"""A file to which hooks append: around an append by the agent, and at the end of a turn."""
LINK = "link"
_SPECIAL = (HARD_LINKED, HOOKED)


class File(NamedTuple):
    mode: int | str
    """The permissions, or `LINK`."""
    text: str


class Step(NamedTuple):
    call: Call
    changes: dict[str, File | None]
    reads: tuple[str, ...] = ()
    """The files that the model must read first."""
    move: tuple[str, ...] = ()
    """Two names, of which one must exist at every moment."""


def files_in(root):
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (root / folder / name for name in names):
            name = str(path.relative_to(root))
            if path.is_symlink():
                found[name] = File(LINK, os.readlink(path))
            elif name != USERS_FILE:
                found[name] = File(stat.S_IMODE(path.stat().st_mode), path.read_text())
    return found


def after(files, step):
    return {name: file for name, file in (files | step.changes).items() if file}


def some_text(rng):
    return "".join(f"{rng.getrandbits(64):x}\n" for _ in range(rng.randrange(2, 12)))


def hooks():
    """None writes once Hookline is dead, since that could not be told from the user's work."""
    append = f"kill -0 $PPID && echo hook >> {HOOKED}; true"
    return (
        *(hook(on, f"grep -q {HOOKED} && {append}") for on in ("PreToolUse", "PostToolUse")),
        hook("PostFileSave", f"[[ $KIRO_FILE_PATH = *{HOOKED} ]] && {append}"),
        hook("Stop", f"[[ $USER_PROMPT = turn* ]] && {append}"),
    )


def some_step(rng, files):
    if HOOKED in files and rng.random() < 0.4:
        return Step(call("fs_append", path=HOOKED, text=some_text(rng)), {})
    plain = sorted(name for name in files if files[name].mode != LINK and name not in _SPECIAL)
    new = f"{rng.choice(['', 'src/'])}{rng.getrandbits(32):x}.txt"
    if len(plain) < 4:
        return _write(new, File(0o644, some_text(rng)))
    make = rng.choice([_edit, _command])
    return make(rng, files, *rng.sample(plain, 3), new)


def _write(name, file, reads=()):
    return Step(call("fs_write", path=name, text=file.text), {name: file}, reads)


def _edit(rng, files, a, b, c, new):
    text, line = some_text(rng), f"{rng.getrandbits(64):x}"
    old = files[a].text.split()[0]
    edited = files[a]._replace(text=files[a].text.replace(old, line))
    patch = (
        f"*** Begin Patch\n*** Delete File: {b}\n*** Update File: {a}\n*** Move to: {new}\n"
        f"@@\n-{old}\n+{line}\n*** Add File: {new}.md\n+{old}\n*** End Patch"
    )
    patched = {b: None, a: None, new: edited, f"{new}.md": File(0o644, f"{old}\n")}
    longer = files[a]._replace(text=files[a].text + text)
    return rng.choice(
        [
            _write(f"{line}/{new}", File(0o644, text)),
            _write(a, files[a]._replace(text=text), (a,)),
            _write(HARD_LINKED, files[HARD_LINKED]._replace(text=text), (HARD_LINKED,)),
            Step(call("str_replace", path=a, oldStr=old, newStr=line), {a: edited}),
            Step(call("fs_append", path=a, text=text), {a: longer}),
            Step(call("delete_file", path=c), {c: None}, (c,)),
            Step(call("apply_patch", patch=patch), patched, (a, b), move=(a, new)),
        ]
    )


def _command(rng, files, a, b, c, new):
    """Each file changes in one system call, so one that is half written is Hookline's doing."""
    line, mode = f"{rng.getrandbits(64):x}", rng.choice([0o600, 0o664, 0o755])
    longer = files[a]._replace(text=f"{files[a].text}{line}\n")
    new = os.path.basename(new)
    links = sorted(name for name in files if files[name].mode == LINK)
    command, changes = rng.choice(
        [
            (f"echo {line} >> {a}; rm {b}", {a: longer, b: None}),
            (f"mv {b} {new}; echo {line} >> {a}", {b: None, new: files[b], a: longer}),
            (f"chmod {mode:o} {c}", {c: files[c]._replace(mode=mode)}),
            (f"echo {line} > /tmp/scratch; mv {b} {c}", {b: None, c: files[b]}),
            (f"ln -s {line} {new}", {new: File(LINK, line)}),
            *((f"mv {link} {c}", {link: None, c: files[link]}) for link in links),
        ]
    )
    # The sleep must not outlive Hookline, and the output fills the model's window.
    noisy = f"sleep 600 & {command}; printf 'output %s\\n' {{1..200}}; kill $!"
    return Step(bash(noisy), changes)
