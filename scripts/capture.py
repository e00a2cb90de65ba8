"""Makes docs/terminal.svg: the installed command in a terminal emulator, with a scripted model.

Run: .venv/bin/python -m scripts.capture
"""

import tempfile
from html import escape
from itertools import groupby
from pathlib import Path

import pyte

from tests.support.emulator import DOWN, Emulator
from tests.support.project import Project
from tests.support.script import Say, bash, call
from tests.support.server import ScriptedModel

_TOP = Path(__file__).resolve().parent.parent
_CELL = 8.4, 18
_DARK = {
    "": "#16181d",
    "default": "#d8dee9",
    "red": "#f07178",
    "green": "#a3d977",
    "brown": "#e5c07b",
    "cyan": "#63c5da",
    "magenta": "#c792ea",
}


def svg_of(screen: pyte.Screen) -> str:
    """pyte has no dim text, so `Dimming` has turned it into blinking."""
    texts = []
    for y in range(screen.lines):
        cells = [(x, screen.buffer[y][x]) for x in range(screen.columns)]
        for (colour, is_bold, is_dim, is_reversed), group in groupby(
            cells, lambda c: (c[1].fg, c[1].bold, c[1].blink, c[1].reverse)
        ):
            run, fill = list(group), _DARK.get(colour, _DARK["default"])
            if is_reversed:
                corner = f'x="{16 + run[0][0] * _CELL[0]:g}" y="{14 + y * _CELL[1]}"'
                size = f'width="{len(run) * _CELL[0]:g}" height="{_CELL[1]}"'
                texts.append(f'<rect {corner} {size} fill="{fill}"/>')
                fill = _DARK[""]
            if shown := [(x, cell.data) for x, cell in run if cell.data.strip()]:
                places = " ".join(f"{16 + x * _CELL[0]:g}" for x, _ in shown)
                style = ' font-weight="bold"' * is_bold + ' opacity=".55"' * is_dim
                text = "".join(c for _, c in shown)
                position = f'x="{places}" y="{28 + y * _CELL[1]}"'
                texts.append(f'<text {position} fill="{fill}"{style}>{escape(text)}</text>')
    width, height = 32 + screen.columns * _CELL[0], 28 + screen.lines * _CELL[1]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height}" '
        'font-size="14" font-family="Menlo, DejaVu Sans Mono, Consolas, monospace">\n'
        f'<rect width="100%" height="100%" rx="8" fill="{_DARK[""]}"/>\n'
        + "\n".join(texts)
        + "\n</svg>\n"
    )


class Dimming(pyte.Screen):
    def select_graphic_rendition(self, *codes: int, **options: bool) -> None:
        super().select_graphic_rendition(*(5 if code == 2 else code for code in codes))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = ScriptedModel()
        project = Project(Path(folder).resolve(), model)
        project.root = project.home / "shop"
        project.write("prices.py", "def total(prices):\n    return sum(prices[1:])\n")
        project.write("check.py", "from prices import total\nprint('total:', total([2, 3]))\n")
        project.write(".git/HEAD", "ref: refs/heads/main\n")
        project.rules(
            ("allow", "fs_write", "*.py"),
            ("allow", "shell", "python3 check.py"),
            ("deny", "shell", "git push *"),
        )
        project.use_api("chat", "scripted", contextWindow=32_000)
        model.script(
            call("read_file", path="prices.py"),
            Say(
                "`total` skips the **first** price.",
                [call("str_replace", path="prices.py", oldStr="prices[1:]", newStr="prices")],
            ),
            [bash("python3 check.py"), bash("git push origin main")],
            bash("git pull --rebase"),
        )
        terminal = Emulator(project, size=(36, 100))
        terminal.say("The cart's total is too low. Fix it and push.")
        terminal.wait_for(r"Allow\?")
        terminal.send("t")
        terminal.wait_for("Scope")
        terminal.send(DOWN)
        terminal.wait_for("> Partial command")
        screen = Dimming(100, len(terminal.text.split("\n")) + 1)
        pyte.Stream(screen).feed(terminal.raw)
        (_TOP / "docs/terminal.svg").write_text(svg_of(screen))
        terminal.child.close(force=True)
        model.close()


if __name__ == "__main__":
    main()
