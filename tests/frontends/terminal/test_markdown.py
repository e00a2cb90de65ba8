import random
import re

import pytest
from markdown_it import MarkdownIt

from hookline.frontends.terminal.markdown import MarkdownStream
from hookline.frontends.terminal.markdown_blocks import BlockParser
from hookline.frontends.terminal.printer import Printer


def screen(*pieces, width=60):
    written = []
    printer = Printer(written.append, lambda: width)
    stream = MarkdownStream(printer.show, printer.width)
    for piece in pieces:
        stream.feed(piece)
    stream.close()
    return "".join(written)


def rows(text):
    return [row.rstrip() for row in re.sub(r"\x1b\[[\d;]*m", "", screen(text)).splitlines()]


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("- ```sh\n  ls *a*\n  ```", ["•", "ls *a*"]),
        ("1. ```\n   a\n\n     b\n   ```", ["1.", "a", "", "  b"]),
        ("- a\n  - ~~~\n    # b\n    ~~~", ["• a", "", "  •", "# b"]),
        ("> ```\n> **a**\n> ```", ["**a**"]),
        ("> - ```\n>   a\n>   ```", ["│ •", "a"]),
        ("> ```\n> never closed", ["never closed"]),
        ("- ```\n  never closed\n- b", ["•", "never closed", "• b"]),
        ("1. a\n   ```\n# b\n\nc\n   ```", ["1. a", "", "# b", "", "c"]),
        ("- ```\n  a\n```", ["•", "a"]),
        ("````md\n```\na\n```\n````", ["```", "a", "```"]),
        ("~~~\n```\n~~~", ["```"]),
        ("```\n    ```\n```", ["    ```"]),
        ("```a``` b", ["a b"]),
        ("Title\n=====\nPart\n---\n## End ##", ["Title", "Part", "End"]),
        ("> > a\n>\n> - b", ["│ │ a", "│", "│ • b"]),
        ("a | b\n--|--\n1 | `x\\|y`", ["a   b", "───────", "1   x|y"]),
        ("> | a |\n> |---|\n> | 1 | 2 |", ["a", "─────", "1   2"]),
        ("[a]: http://x.test", ["[a]: http://x.test"]),
    ],
)
def test_a_block_is_drawn_and_the_reply_goes_on_as_markdown(source, shown):
    assert rows(f"{source}\n\n**After**") == [*shown, "", "After"]


def test_an_underlined_heading_looks_like_any_other():
    assert screen("Title\n===") == screen("# Title") != screen("Title")


def test_a_long_table_is_drawn_in_parts_that_each_have_the_header():
    shown = rows("| n |\n|---|\n" + "".join(f"| {n} |\n" for n in range(450)))
    assert [row for row in shown if row.isdigit()] == list(map(str, range(450)))
    assert shown.count("n") == 3


PREFIXES = ["", "", "", "- ", "  ", "1. ", "   ", "> ", "> - ", "  - ", "    ", "\t", ">"]
CONTENTS = ["", "", "```", "```py", "````", "~~~", "a *b*.", "# c", "===", "---", "a | b", "-|-"]


def test_any_chunking_gives_the_same_screen_as_the_whole_text():
    rng = random.Random(17)
    for _ in range(150):
        lines = (rng.choice(PREFIXES) + rng.choice(CONTENTS) for _ in range(15))
        text = rng.choice(["\n", "\r\n"]).join(lines)
        cuts = sorted(rng.choices(range(len(text)), k=rng.choice([2, 20, 200])))
        pieces = [text[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        assert screen(*pieces) == screen(text), text


def nested_blocks(rng, depth):
    lines = []
    for _ in range(rng.randint(1, 3)):
        if depth and rng.random() < 0.6:
            first, rest = rng.choice([("- ", "  "), ("12. ", "    "), ("> ", "> ")])
            head, *tail = nested_blocks(rng, depth - 1)
            lines += [first + head, *(rest + line for line in tail)]
        else:
            fence = rng.choice(["````", "~~~"])
            code = rng.choices(["", "  x", "- y", "```", "> z", "a | b"], k=3)
            table = ["a | b", "--|--", "1 | 2"]
            lines += rng.choice([[fence, *code, fence], ["a", "b"], ["a", "==="], table])
        lines.append("")
    return lines


def test_line_by_line_finds_the_code_that_parsing_the_whole_text_finds():
    rng, whole = random.Random(3), MarkdownIt("commonmark").enable("table")
    for _ in range(150):
        lines, parser = nested_blocks(rng, 3), BlockParser()
        text = "\n".join(lines) + "\n"
        found = "".join(
            f"{line.text}\n" for line in map(parser.parse, lines) if line.kind == "code"
        )
        assert found == "".join(t.content for t in whole.parse(text) if t.type == "fence"), text
