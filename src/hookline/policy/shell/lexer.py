"""Splits shell text into words as bash does, and rejects syntax that bash may read otherwise."""

import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from hookline.policy.shell.syntax import (
    CompoundCommand,
    Piece,
    Pipeline,
    Redirect,
    Script,
    SimpleCommand,
    Statement,
    UnsupportedError,
    Word,
)

MAX_NESTING = 24

# A continued line can join the halves of any token, so it is accepted only beside a space.
BLANKS = r"(?:(?:[ \t]+(?:\\\n)*|\\\n(?=[ \t]))++)"
_BLANK = re.compile(rf"{BLANKS}?(?:#[^\n]*)?")
_PLAIN = re.compile(r"""[^ \t\n;&|<>()'"\\$`]+""")
_IN_QUOTES = re.compile(r'[^"\\$`]+')
_IN_HEREDOC = re.compile(r"[^\\$`]+")
_IN_BRACES = re.compile(r"""(?:[^{}()'"\\$`\n]|"[^{}()'"\\$`\n]*")+""")
_VARIABLE = re.compile(r"\$(?:[A-Za-z_][A-Za-z0-9_]*|[0-9*@#?$!-])")
_ARITHMETIC = re.compile(r"[ \t+*/%<>=!&|^~?:,-]+|[0-9][0-9A-Za-z]*+(?![_$`])")
_OPERAND = re.compile(r"[A-Za-z_][A-Za-z0-9_]*+(?![$`])")
_ASSIGNS = re.compile(r"[ \t]*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)")
_JOINS_AN_OPERAND = re.compile(r"[\w$`]")
_PARAMETER = re.compile(
    r"\$\{#?(?:[A-Za-z_][A-Za-z0-9_]*(?:\[(?:[0-9]+|[@*])\])?|[0-9]+|[@*?])"
    r"(?:(?::[0-9]+){0,2}(?=\})|:?[-+?]|[#%/^,])"
)
_ANSI_C = re.compile(r"\$'((?:[^'\\]|\\[^c])*+)'")
_ANSI_C_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
_DELIMITER = re.compile(r"""[ \t]*(?:(['"])([\w .-]+)\1|(\\?)(\w[\w.-]*))(?=[ \t\n;&|<>)])""", re.A)


class Lexer(ABC):
    """Scans words, quotes, expansions and here-documents. A subclass supplies the grammar."""

    def __init__(self, text: str, depth: int = 0) -> None:
        self.text = text
        self.position = 0
        self._depth = depth
        self._in_substitution = False
        self.substitution_has_heredoc = False
        """Whether a here-document has begun in the outermost substitution that is being read."""
        self._pending_heredocs: list[tuple[Redirect, str, bool]] = []
        """The here-documents that start on the next line, as (redirect, delimiter, is quoted)."""

    @abstractmethod
    def script(self) -> Script:
        """Parse statements up to the first token that cannot start a command."""

    def whole(self) -> Script:
        """Parse the entire text. Raises `UnsupportedError` if any of it is left over."""
        script = self.script()
        if self.position < len(self.text) or self._pending_heredocs:
            raise self.unexpected()
        return script

    def unexpected(self) -> UnsupportedError:
        rest = self.text[self.position : self.position + 12].partition("\n")[0]
        return UnsupportedError(f"the syntax at '{rest}'" if rest else "an unfinished command")

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise UnsupportedError(f"nesting more than {MAX_NESTING} deep")
        yield
        self._depth -= 1

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Consume and return a match of `pattern` at the current position, if there is one."""
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match

    def skip_blanks(self) -> None:
        self.take(_BLANK)

    def skip_lines(self) -> None:
        """Skip blanks, comments and newlines, reading any here-documents that start there."""
        self.skip_blanks()
        while self.text.startswith("\n", self.position):
            self.position += 1
            while self._pending_heredocs:
                self._read_heredoc(*self._pending_heredocs.pop(0))
            self.skip_blanks()

    def word(self) -> Word | None:
        """Consume the next word, or return None if no word starts here."""
        self.skip_blanks()
        start, word = self.position, Word("", [], [])
        while self._piece(word):
            pass
        source = self.text[start : self.position]
        return Word(source, word.pieces, word.scripts) if source else None

    def expect_heredoc(self, descriptor: str, operator: str) -> Redirect:
        """Read a here-document's delimiter. The redirect gets its body when the line ends."""
        if not (match := self.take(_DELIMITER)):
            raise UnsupportedError("this here-document's delimiter")
        self.substitution_has_heredoc = self._in_substitution
        redirect = Redirect(descriptor, operator, Word("", [], []))
        self._pending_heredocs.append((redirect, match[2] or match[4], bool(match[1] or match[3])))
        return redirect

    def arithmetic(self, closer: str) -> CompoundCommand:
        """Read an expression of numbers, variables and expansions, and the `closer` after it."""
        command, text = CompoundCommand("arithmetic", []), self.text
        depth, follows_increment = 0, False
        while depth or not text.startswith(closer, self.position):
            start, first = self.position, text[self.position : self.position + 1]
            if first == "(" or (first == ")" and depth):
                depth += 1 if first == "(" else -1
                self.position += 1
            elif name := self.take(_OPERAND):
                command.words.append(Word.plain(name[0]))
                if follows_increment or _ASSIGNS.match(text, self.position):
                    command.assigned.append(name[0])
            elif first == "$":
                word = Word("", [], [])
                with self.nested():
                    self._expansion(word, in_quotes=True)
                if _JOINS_AN_OPERAND.match(text, self.position):  # Together they make a new name.
                    raise self.unexpected()
                command.words.append(Word(text[start : self.position], word.pieces, word.scripts))
            elif not self.take(_ARITHMETIC):
                raise self.unexpected()
            follows_increment = text[start : self.position].rstrip().endswith(("++", "--"))
        self.position += len(closer)
        return command

    def _piece(self, word: Word) -> bool:
        """Add the next piece to `word`, and tell whether there was one."""
        text, position = self.text, self.position
        first, second = text[position : position + 1], text[position + 1 : position + 2]
        if plain := self.take(_PLAIN):
            word.pieces.append(Piece("bare", plain[0]))
        elif first == "'":
            self.position = self._past("'", position + 1)
            word.pieces.append(Piece("quoted", text[position + 1 : self.position - 1]))
        elif first == '"':
            self.position += 1
            self._quoted(word, _IN_QUOTES, '$`"\\')
            self.position = self._past('"', self.position)
        elif first == "\\" and second not in ("", "\n"):
            self.position += 2
            word.pieces.append(Piece("quoted", second))
        elif first == "$" and second == "'":
            self._ansi_c(word)
        elif first in ("$", "`"):
            self._expansion(word, in_quotes=False)
        elif first in ("<", ">") and second == "(":
            word.scripts.append(self._substitution())
            word.pieces.append(Piece("value", text[position : self.position]))
        else:
            return False
        return True

    def _past(self, closer: str, start: int) -> int:
        """Return the position just after the next `closer`."""
        if (end := self.text.find(closer, start)) < 0:
            raise UnsupportedError(f"a {closer} that is never closed")
        return end + 1

    def _quoted(self, word: Word, ordinary: re.Pattern[str], escapable: str) -> None:
        while self.position < len(self.text):
            first = self.text[self.position]
            second = self.text[self.position + 1 : self.position + 2]
            if run := self.take(ordinary):
                word.pieces.append(Piece("quoted", run[0]))
            elif first == "\\":
                self.position += 2
                if second == "\n":
                    kept = ""
                elif second in escapable:
                    kept = second
                else:
                    kept = first + second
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
        text, start = self.text, self.position
        if text.startswith(("$((", "$?", "$#", "$$", "$!"), start):
            self.position += 2
            if text.startswith("$((", start):
                self.position += 1
                word.scripts.append([Statement([Pipeline([self.arithmetic("))")])])])
            word.pieces.append(Piece("number", text[start : self.position]))
            return
        if text.startswith(("$[", "$\\\n"), start) or (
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
            self.position += 1
            word.pieces.append(Piece("quoted", "$"))
            return
        source = text[start : self.position]
        is_list = source.startswith(("$@", "${")) and "@" in source
        word.pieces.append(Piece("value" if in_quotes and not is_list else "fields", source))

    def _parameter(self, word: Word) -> None:
        if not self.take(_PARAMETER):
            raise self.unexpected()
        with self.nested():
            while not self.text.startswith("}", self.position):
                if (
                    self.text.startswith(("$", "`"), self.position)
                    and self.text[self.position + 1 :][:1] != '"'
                ):
                    self._expansion(Word("", [], word.scripts), in_quotes=True)
                elif not self.take(_IN_BRACES):
                    raise self.unexpected()
        self.position += 1

    def _backticks(self) -> Script:
        start, self.position = self.position + 1, self._past("`", self.position + 1)
        inner = self.text[start : self.position - 1]
        if "\\" in inner:
            raise UnsupportedError("a backslash between backticks")
        with self.nested():
            return type(self)(inner, self._depth).whole()

    def _substitution(self) -> Script:
        start, outer = self.position, (self._pending_heredocs, self._in_substitution)
        self.position += 2
        if self.text.startswith("(", self.position):
            raise self.unexpected()
        self._pending_heredocs = []
        self._in_substitution = True
        script = self.script()
        spans_a_heredoc = outer[0] and "\n" in self.text[start : self.position]
        if (
            self._pending_heredocs
            or spans_a_heredoc
            or not self.text.startswith(")", self.position)
        ):
            raise self.unexpected()
        self.position += 1
        self._pending_heredocs, self._in_substitution = outer
        self.substitution_has_heredoc &= self._in_substitution
        return script

    def _read_heredoc(self, redirect: Redirect, delimiter: str, is_quoted: bool) -> None:
        tabs = r"\t*" if redirect.operator == "<<-" else ""
        # Within a substitution, bash also ends it at a line that only starts with the delimiter.
        rest = "(.*)" if self._in_substitution else "()"
        last_line = re.compile(rf"^{tabs}{re.escape(delimiter)}{rest}$\n?", re.M)
        end = last_line.search(self.text, self.position)
        if not end or end[1]:
            raise UnsupportedError("a here-document with no clear end")
        body, self.position = self.text[self.position : end.start()], end.end()
        body = re.sub(r"(?m)^\t+", "", body) if tabs else body
        # macOS's old bash ends a substitution at the first spare bracket, even in a document.
        fools_old_bash = self._in_substitution and ")" in re.sub(r"\([\w ,.-]*\)", "", body)
        if (not is_quoted and "\\\n" in body) or (fools_old_bash and sys.platform == "darwin"):
            raise UnsupportedError("this here-document")
        word = Word("", [Piece("quoted", body)] if is_quoted else [], [])
        if not is_quoted:
            type(self)(body, self._depth + 1)._quoted(word, _IN_HEREDOC, "$`\\")
        redirect.target = Word(body, word.pieces, word.scripts)


def _constant_output(script: Script) -> str | None:
    """Return the output of a script that is only `cat <<'EOF'`, or None for any other script.

    Models write commit messages in this way.
    """
    stages = [stage for s in script for pipeline in s.pipelines for stage in pipeline.stages]
    match stages:
        case [SimpleCommand([], [program], [Redirect("", "<<" | "<<-", body)])] if (
            program.source == "cat"
        ):
            return body.text.rstrip("\n") if body.is_known else None
    return None
