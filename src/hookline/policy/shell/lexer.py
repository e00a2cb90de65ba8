"""Reads words as bash does. Any spelling on which we might differ from bash is unsupported."""

import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from hookline.policy.shell.syntax import Piece, Redirect, Script, Simple, UnsupportedError, Word

MAX_NESTING = 24

# A continued line can join the halves of any token, so it is accepted only beside a space.
_BLANK = re.compile(r"(?:[ \t]+(?:\\\n)*|\\\n(?=[ \t]))*+(?:#[^\n]*)?")
_PLAIN = re.compile(r"""[^ \t\n;&|<>()'"\\$`]+""")
_IN_QUOTES = re.compile(r'[^"\\$`]+')
_IN_DOCUMENT = re.compile(r"[^\\$`]+")
_IN_BRACES = re.compile(r"""(?:[^{}()'"\\$`\n]|"[^{}()'"\\$`\n]*")+""")
_VARIABLE = re.compile(r"\$(?:[A-Za-z_][A-Za-z0-9_]*|[0-9*@#?$!-])")
# Arithmetic evaluates a variable's content, which can run a command. So: digits only.
_ARITHMETIC = re.compile(r"\$\(\((?:[0-9 +*/%<>=-]|\([0-9 +*/%<>=-]*\))*+\)\)")
_PARAMETER = re.compile(
    r"\$\{#?(?:[A-Za-z_][A-Za-z0-9_]*(?:\[(?:[0-9]+|[@*])\])?|[0-9]+|[@*?])"
    r"(?:(?::[0-9]+){0,2}(?=\})|:?[-+?]|[#%/^,])"
)
_ANSI_C = re.compile(r"\$'((?:[^'\\]|\\[^c])*+)'")
_ANSI_C_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
_DELIMITER = re.compile(r"""[ \t]*(?:(['"])([\w .-]+)\1|(\\?)(\w[\w.-]*))(?=[ \t\n;&|<>)])""", re.A)


class Lexer(ABC):
    def __init__(self, text: str, depth: int = 0) -> None:
        self.text = text
        self.at = 0
        self._depth = depth
        self._in_substitution = False
        self._waiting: list[tuple[Redirect, str, bool]] = []
        """Here-documents that start on the next line: the delimiter, and if it is quoted."""

    @abstractmethod
    def script(self) -> Script:
        """Parse up to whatever cannot start a command."""

    def whole(self) -> Script:
        script = self.script()
        if self.at < len(self.text) or self._waiting:
            raise self.unexpected()
        return script

    def unexpected(self) -> UnsupportedError:
        rest = self.text[self.at : self.at + 12].partition("\n")[0]
        return UnsupportedError(f"the syntax at '{rest}'" if rest else "an unfinished command")

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise UnsupportedError(f"nesting more than {MAX_NESTING} deep")
        yield
        self._depth -= 1

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def skip_blanks(self) -> None:
        self.take(_BLANK)

    def skip_lines(self) -> None:
        self.skip_blanks()
        while self.text.startswith("\n", self.at):
            self.at += 1
            while self._waiting:
                self._read_document(*self._waiting.pop(0))
            self.skip_blanks()

    def word(self) -> Word | None:
        self.skip_blanks()
        start, word = self.at, Word("", [], [])
        while self._piece(word):
            pass
        source = self.text[start : self.at]
        return Word(source, word.pieces, word.scripts) if source else None

    def expect_document(self, descriptor: str, operator: str) -> Redirect:
        if not (match := self.take(_DELIMITER)):
            raise UnsupportedError("this here-document's delimiter")
        redirect = Redirect(descriptor, operator, Word("", [], []))
        self._waiting.append((redirect, match[2] or match[4], bool(match[1] or match[3])))
        return redirect

    def _piece(self, word: Word) -> bool:
        text, at = self.text, self.at
        first, second = text[at : at + 1], text[at + 1 : at + 2]
        if plain := self.take(_PLAIN):
            word.pieces.append(Piece("bare", plain[0]))
        elif first == "'":
            self.at = self._past("'", at + 1)
            word.pieces.append(Piece("quoted", text[at + 1 : self.at - 1]))
        elif first == '"':
            self.at += 1
            self._quoted(word, _IN_QUOTES, '$`"\\')
            self.at = self._past('"', self.at)
        elif first == "\\" and second not in ("", "\n"):
            self.at += 2
            word.pieces.append(Piece("quoted", second))
        elif first == "$" and second == "'":
            self._ansi_c(word)
        elif first in ("$", "`"):
            self._expansion(word, in_quotes=False)
        elif first in ("<", ">") and second == "(":
            word.scripts.append(self._substitution())
            word.pieces.append(Piece("value", text[at : self.at]))
        else:
            return False
        return True

    def _past(self, closer: str, start: int) -> int:
        if (end := self.text.find(closer, start)) < 0:
            raise UnsupportedError(f"a {closer} that is never closed")
        return end + 1

    def _quoted(self, word: Word, ordinary: re.Pattern[str], escapable: str) -> None:
        while self.at < len(self.text):
            first, second = self.text[self.at], self.text[self.at + 1 : self.at + 2]
            if run := self.take(ordinary):
                word.pieces.append(Piece("quoted", run[0]))
            elif first == "\\":
                self.at += 2
                kept = "" if second == "\n" else second if second in escapable else first + second
                word.pieces.append(Piece("quoted", kept))
            elif first == '"':
                return
            else:
                self._expansion(word, in_quotes=True)

    def _ansi_c(self, word: Word) -> None:
        if not (match := self.take(_ANSI_C)):
            raise self.unexpected()
        escape = re.compile(r"\\(.)", re.DOTALL)
        if set(escape.findall(match[1])) <= _ANSI_C_ESCAPES.keys():
            word.pieces.append(
                Piece("quoted", escape.sub(lambda m: _ANSI_C_ESCAPES[m[1]], match[1]))
            )
        else:
            word.pieces.append(Piece("value", match[0]))

    def _expansion(self, word: Word, *, in_quotes: bool) -> None:
        text, start = self.text, self.at
        if self.take(_ARITHMETIC) or (text[start : start + 2] in ("$?", "$#", "$$", "$!")):
            self.at = max(self.at, start + 2)
            word.pieces.append(Piece("number", text[start : self.at]))
            return
        if text.startswith(("$((", "$[", "$\\\n"), start) or (
            text[start : start + 2] == '$"' and not in_quotes
        ):
            raise self.unexpected()
        if text[start] == "`":
            word.scripts.append(self._backticks())
        elif text.startswith("$(", start):
            word.scripts.append(self._substitution())
            if in_quotes and (constant := _constant_output(word.scripts[-1])) is not None:
                word.pieces.append(Piece("quoted", constant))
                return
        elif text.startswith("${", start):
            self._parameter(word)
        elif not self.take(_VARIABLE):
            self.at += 1
            word.pieces.append(Piece("quoted", "$"))
            return
        source = text[start : self.at]
        is_list = source.startswith(("$@", "${")) and "@" in source
        word.pieces.append(Piece("value" if in_quotes and not is_list else "fields", source))

    def _parameter(self, word: Word) -> None:
        if not self.take(_PARAMETER):
            raise self.unexpected()
        with self.nested():
            while not self.text.startswith("}", self.at):
                if (
                    self.text.startswith(("$", "`"), self.at)
                    and self.text[self.at + 1 :][:1] != '"'
                ):
                    self._expansion(Word("", [], word.scripts), in_quotes=True)
                elif not self.take(_IN_BRACES):
                    raise self.unexpected()
        self.at += 1

    def _backticks(self) -> Script:
        start, self.at = self.at + 1, self._past("`", self.at + 1)
        if "\\" in (inner := self.text[start : self.at - 1]):
            raise UnsupportedError("a backslash between backticks")
        with self.nested():
            return type(self)(inner, self._depth).whole()

    def _substitution(self) -> Script:
        start, outer = self.at, (self._waiting, self._in_substitution)
        self.at += 2
        if self.text.startswith("(", self.at):
            raise self.unexpected()
        self._waiting = []
        self._in_substitution = True
        script = self.script()
        spans_a_document = outer[0] and "\n" in self.text[start : self.at]
        if self._waiting or spans_a_document or not self.text.startswith(")", self.at):
            raise self.unexpected()
        self.at += 1
        self._waiting, self._in_substitution = outer
        return script

    def _read_document(self, redirect: Redirect, delimiter: str, is_quoted: bool) -> None:
        tabs = r"\t*" if redirect.operator == "<<-" else ""
        # Within a substitution, bash also ends it at a line that only starts with the delimiter.
        rest = "(.*)" if self._in_substitution else "()"
        end = re.compile(rf"^{tabs}{re.escape(delimiter)}{rest}$\n?", re.M).search(
            self.text, self.at
        )
        if not end or end[1]:
            raise UnsupportedError("a here-document with no clear end")
        body, self.at = self.text[self.at : end.start()], end.end()
        body = re.sub(r"(?m)^\t+", "", body) if tabs else body
        # macOS's old bash ends a substitution at the first spare bracket, even in a document.
        fools_old_bash = self._in_substitution and ")" in re.sub(r"\([\w ,.-]*\)", "", body)
        if (not is_quoted and "\\\n" in body) or (fools_old_bash and sys.platform == "darwin"):
            raise UnsupportedError("this here-document")
        word = Word("", [Piece("quoted", body)] if is_quoted else [], [])
        if not is_quoted:
            type(self)(body, self._depth + 1)._quoted(word, _IN_DOCUMENT, "$`\\")
        redirect.target = Word(body, word.pieces, word.scripts)


def _constant_output(script: Script) -> str | None:
    """The text of `cat <<'EOF'`, which is how models write a commit message."""
    stages = [stage for s in script for pipeline in s.pipelines for stage in pipeline.stages]
    match stages:
        case [Simple([], [program], [Redirect("", "<<" | "<<-", body)])] if program.source == "cat":
            return body.text.rstrip("\n") if body.is_known else None
    return None
