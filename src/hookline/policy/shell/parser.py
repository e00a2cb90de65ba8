"""Parses a fixed subset of bash, and rejects the rest.

A general grammar such as tree-sitter's recovers from syntax that it does not know, and in places
silently reads a line differently from bash. This parser accepts only what a rule below names.
"""

import re

from hookline.policy.shell.lexer import BLANKS, Lexer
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

MAX_COMMANDS = 1000

_END = rf"(?={BLANKS}|[\n;&|()]|[<>](?!\()|\Z)"
_CLOSER = re.compile(rf"\Z|\)|;;|(?:then|elif|else|fi|do|done|esac|\}}){_END}")
_OPENER = re.compile(rf"\(\(?|(?:\{{|if|while|until|for|case|\[\[){_END}")
_UNLISTED = re.compile(rf"(?:coproc|select|function|in|\]\]|!){_END}")
_KEYWORDS = (
    *("!", "time", "coproc", "function", "select", "if", "then", "elif", "else", "fi", "case"),
    *("esac", "for", "in", "while", "until", "do", "done", "{", "}", "[[", "]]"),
)
_FUNCTION = re.compile(r"(?:function[ \t]+[\w.:-]+(?:[ \t]*\(\))?|[\w.:-]+[ \t]*\([ \t]*\))", re.A)
_PIPELINE_PREFIX = re.compile(rf"(!|time(?:{BLANKS}-p)?(?:{BLANKS}--)?(?!{BLANKS}-)){BLANKS}")
_SEPARATOR = re.compile(r";(?![;&])|&(?![&>])|(?=\n)")
_AND_OR = re.compile(r"&&|\|\|")
_PIPE = re.compile(r"\|&|\|(?!\|)")
_REDIRECT = re.compile(r"([0-9]?)(<<<|<<-|<<|<>|<&|>>|>&|>\||[<>](?!\())|()(&>>|&>)")
_NAME = re.compile(rf"[A-Za-z_][A-Za-z0-9_]*{_END}")
_PLAIN_WORDS = re.compile(r"(?:[ \t]++[\w./=:,+@%-]++(?=[ \t]))++")
_ODD_DESCRIPTOR = re.compile(r"[0-9]+|\{.*\}", re.DOTALL)


def parse(text: str) -> Script:
    """Parse a command line. Raises `UnsupportedError` for syntax outside the supported subset."""
    if re.search("[\0\x01\x7f]", text):  # Bash uses these itself, to mark quoting.
        raise UnsupportedError("a control character")
    return _Parser(text).whole()


class _Parser(Lexer):
    """A recursive-descent parser, with one method for each rule of the grammar."""

    _commands_read = 0

    def script(self) -> Script:
        statements = []
        with self.nested():
            self.skip_lines()
            while not _CLOSER.match(self.text, self.position):
                # Bash 5.2 drops the next `;` there, so that two commands become one.
                if self.substitution_has_heredoc:
                    raise UnsupportedError("a command after a here-document in a substitution")
                pipelines = self._and_or()
                separator = self.take(_SEPARATOR)
                statements.append(Statement(pipelines, bool(separator and separator[0] == "&")))
                if not separator:
                    break
                self.skip_lines()
        return statements

    def _and_or(self) -> list[Pipeline]:
        pipelines = [self._pipeline("")]
        while operator := self.take(_AND_OR):
            self.skip_lines()
            pipelines.append(self._pipeline(operator[0]))
        return pipelines

    def _pipeline(self, joined_by: str) -> Pipeline:
        negated = False
        while prefix := self.take(_PIPELINE_PREFIX):
            negated ^= prefix[1] == "!"
            self.skip_blanks()
        stages = [self._command()]
        while self.take(_PIPE):
            self.skip_lines()
            stages.append(self._command())
        return Pipeline(stages, joined_by, negated)

    def _command(self) -> SimpleCommand | CompoundCommand:
        self._commands_read += 1
        if self._commands_read > MAX_COMMANDS:
            raise UnsupportedError(f"a line of more than {MAX_COMMANDS:,} commands")
        if self.take(_FUNCTION):
            self.skip_lines()
            with self.nested():
                return CompoundCommand("function", [[Statement([Pipeline([self._command()])])]])
        if _UNLISTED.match(self.text, self.position) or _CLOSER.match(self.text, self.position):
            raise self.unexpected()
        if not (opener := self.take(_OPENER)):
            return self._simple()
        command = self._condition() if opener[0] == "[[" else self._compound(opener[0])
        while redirect := self._redirect():
            command.redirects.append(redirect)
        return command

    def _simple(self) -> SimpleCommand:
        command = SimpleCommand([], [], [])
        while True:
            if command.words and (run := self.take(_PLAIN_WORDS)):  # This is only a shortcut.
                command.words += (Word(t, [Piece("bare", t)], []) for t in run[0].split())
            if redirect := self._redirect():
                command.redirects.append(redirect)
            elif word := self.word():
                precedes_redirect = self.text.startswith(("<", ">"), self.position)
                if precedes_redirect and _ODD_DESCRIPTOR.fullmatch(word.source):
                    raise self.unexpected()
                # Bash 5.2 moves a substitution's redirections to the end and parses it again, so
                # the plain word in `$(>f coproc x)` becomes a keyword.
                is_first = not command.words and not command.assignments
                if is_first and command.redirects and word.source in _KEYWORDS:
                    raise UnsupportedError(f"a redirection before {word.source}")
                is_assignment = word.assigned_name and not command.words
                (command.assignments if is_assignment else command.words).append(word)
            elif command.words or command.assignments or command.redirects:
                return command
            else:
                raise self.unexpected()

    def _redirect(self) -> Redirect | None:
        self.skip_blanks()
        if not (match := self.take(_REDIRECT)):
            return None
        descriptor, operator = match[1] or "", match[2] or match[4]
        if operator in ("<<", "<<-"):
            return self.expect_heredoc(descriptor, operator)
        target = self._required_word()
        precedes_redirect = self.text.startswith(("<", ">"), self.position)
        if precedes_redirect and target.source.isdigit() and operator[-1] != "&":
            raise self.unexpected()
        return Redirect(descriptor, operator, target)

    def _compound(self, opener: str) -> CompoundCommand:
        match opener:
            case "((":
                return self.arithmetic("))")
            case "(":
                return CompoundCommand("subshell", [self._until(")")])
            case "{":
                return CompoundCommand("group", [self._until("}")])
            case "while" | "until":
                return CompoundCommand("loop", [self._until("do"), self._until("done")])
            case "for":
                return self._for()
            case "case":
                return self._case()
        bodies = [self._until("then"), self.script()]
        while self._skip("elif"):
            bodies += (self._until("then"), self.script())
        if self._skip("else"):
            bodies.append(self.script())
        self._expect("fi")
        return CompoundCommand("branch", bodies)

    def _for(self) -> CompoundCommand:
        if self._skip("(("):
            header = [self.arithmetic(closer) for closer in (";", ";", "))")]
            steps = [Statement([Pipeline([expression])]) for expression in header]
            return CompoundCommand("loop", [steps, self._loop_body()])
        if not (name := self.take(_NAME)):
            raise self.unexpected()
        self._expect("in")
        words = list(iter(self.word, None))
        return CompoundCommand("loop", [self._loop_body()], words, name[0])

    def _loop_body(self) -> Script:
        self._skip(";")
        self.skip_lines()
        self._expect("do")
        return self._until("done")

    def _case(self) -> CompoundCommand:
        command = CompoundCommand("branch", [], [self._required_word()])
        self._expect("in")
        self.skip_lines()
        while not self._skip("esac"):
            command.words.append(self._required_word())
            while self._skip("|"):
                command.words.append(self._required_word())
            self._expect(")")
            command.bodies.append(self.script())
            if not self._skip(";;"):
                self._expect("esac")
                break
            self.skip_lines()
        return command

    def _condition(self) -> SimpleCommand:
        words = [Word.plain("[[")]
        while words[-1].source != "]]":
            self.skip_blanks()
            operator = self.take(_AND_OR)
            words.append(Word.plain(operator[0]) if operator else self._required_word())
            # In a regex, `|` and `(` belong to the word.
            if self.text.startswith(("|", "("), self.position) and words[-1].source != "]]":
                raise self.unexpected()
        return SimpleCommand([], words, [])

    def _required_word(self) -> Word:
        if not (word := self.word()):
            raise self.unexpected()
        return word

    def _until(self, closer: str) -> Script:
        script = self.script()
        self._expect(closer)
        return script

    def _skip(self, token: str) -> bool:
        self.skip_blanks()
        is_word = token.isalpha() or token == "}"
        return bool(self.take(re.compile(re.escape(token) + (_END if is_word else ""))))

    def _expect(self, token: str) -> None:
        if not self._skip(token):
            raise self.unexpected()
