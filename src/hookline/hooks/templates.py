"""Turns `{{filePath}}` and `${WORKSPACE_ROOT}` into references to variables.

No value is ever pasted into a command, so no file's name can become code. The quoting around each
placeholder only decides how its reference is spelt, so that it stays one word.
"""

import re
from collections.abc import Iterator
from functools import cache

PLACEHOLDER = re.compile(r"\{\{ *filePath *\}\}|\$\{WORKSPACE_ROOT\}")

_TOKEN = re.compile(
    rf"""(?P<placeholder>{PLACEHOLDER.pattern})
    | (?P<code>(?:\b(?:ba|z|da)?sh(?:\ +-\w+)*?\ +-\w*c|\beval)\ +(?:'[^']*'|"(?:\\.|[^"\\])*"))
    | (?P<document>(?<!<)<<-?\ *(?P<quote>['"]?)(?P<end>\w+)(?P=quote)(?P<rest>[^\n]*\n)
        (?P<body>.*?)^\t*(?P=end)$)
    | (?<![^\s;])\#[^\n]* | \\. | \$\( | \$' | [()'"`]""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_IN_QUOTES = {
    "'": re.compile(rf"(?P<placeholder>{PLACEHOLDER.pattern})|'"),
    "$'": re.compile(rf"(?P<placeholder>{PLACEHOLDER.pattern})|\\.|'", re.DOTALL),
    '"': re.compile(rf'(?P<placeholder>{PLACEHOLDER.pattern})|\\.|\$\(|["`]', re.DOTALL),
}
_SPELLINGS = {"'": "'\"{}\"'", "$'": "'\"{}\"$'", '"': "{}"}
_CLOSERS = {"'": "'", "$'": "'", '"': '"', "`": "`", "(": ")", "$(": ")"}


@cache
def with_references(command: str) -> str:
    """Return the command with each placeholder replaced by a safely quoted variable reference."""
    return "".join(_pieces(command)) if PLACEHOLDER.search(command) else command


def _reference(placeholder: str) -> str:
    return placeholder if placeholder.startswith("$") else "${KIRO_FILE_PATH}"


def _pieces(command: str) -> Iterator[str]:
    """Yield the rewritten command piece by piece, tracking the quotes that are open."""
    open_quotes, at = [""], 0
    while match := _IN_QUOTES.get(open_quotes[-1], _TOKEN).search(command, at):
        yield command[at : match.start()]
        at, token, groups = match.end(), match[0], match.groupdict()
        if groups["placeholder"]:
            token = _SPELLINGS.get(open_quotes[-1], '"{}"').format(_reference(token))
        elif groups.get("code"):
            token = _for_an_inner_shell(token)
        elif groups.get("document"):
            token = _in_here_document(match)
        elif token == _CLOSERS.get(open_quotes[-1]):
            open_quotes.pop()
        elif token in _CLOSERS:
            open_quotes.append(token)
        yield token
    yield command[at:]


def _for_an_inner_shell(text: str) -> str:
    """Rewrite `bash -c '...'` or `eval '...'` so that the inner shell expands the variable.

    If the outer shell expanded it, the inner one would read the value as code.
    """
    quote = text[-1]
    launcher, _, code = text[:-1].partition(quote)
    if quote == "'":
        return "{}'{}'".format(launcher, with_references(code).replace("'", "'\\''"))
    own = iter(PLACEHOLDER.findall(code))
    marked = PLACEHOLDER.sub("{{filePath}}", code).replace('\\"', '"')
    spellings = (piece for piece in _pieces(marked) if "${KIRO_FILE_PATH}" in piece)

    def escaped(_: re.Match[str]) -> str:
        spelt = next(spellings, '"${KIRO_FILE_PATH}"')
        return re.sub(
            r'["$]', r"\\\g<0>", spelt.replace("${KIRO_FILE_PATH}", _reference(next(own)))
        )

    return f'{launcher}"{PLACEHOLDER.sub(escaped, code)}"'


def _in_here_document(match: re.Match[str]) -> str:
    """Rewrite the placeholders in a here-document.

    A quoted here-document expands nothing, so it becomes an unquoted one with escapes.
    """
    parts = PLACEHOLDER.split(match["body"])
    opener = match[0][: match.start("rest") - match.start()]
    if match["quote"] and len(parts) > 1:
        opener = opener.replace(match["quote"], "")
        parts = [re.sub(r"[\\$`]", r"\\\g<0>", part) for part in parts]
    references = [*map(_reference, PLACEHOLDER.findall(match["body"])), ""]
    body = "".join(part + reference for part, reference in zip(parts, references, strict=True))
    closer = match[0][match.end("body") - match.start() :]
    return opener + with_references(match["rest"]) + body + closer
