"""Walks a parsed command line, following each `cd`, and lists every command and file in it."""

import os
import re
from collections.abc import Container, Iterable, Sequence
from itertools import islice
from pathlib import Path

from hookline.policy.shell import builtins, programs, wrappers
from hookline.policy.shell.arithmetic import Variables
from hookline.policy.shell.effects import Command, Effects, guessed_commands
from hookline.policy.shell.file_uses import FileUses
from hookline.policy.shell.parser import MAX_COMMANDS, parse
from hookline.policy.shell.places import Folders, after_cd, either, is_special_file
from hookline.policy.shell.syntax import (
    CompoundCommand,
    Pipeline,
    Script,
    SimpleCommand,
    Statement,
    UnsupportedError,
    Word,
)

_MAX_WRAPPER_DEPTH = 12
_ONLY_BASH = re.compile(r"&>|\$'|\[\[|<<<|[<>]\(|\|&|(?<!\$)\(\(")

Exits = tuple[Folders, Folders]
"""The possible working directories after a command succeeds, and after it fails."""


def effects_of(
    text: str, cwd: Path, home: Path, environ: Container[str], *, is_new_shell: bool = True
) -> Effects:
    """Return the commands that `text` would run in `cwd`, and the files that it would use.

    In a shell that is already running, any variable may hold anything.
    """
    # In a loop, a change to HOME or CDPATH also affects earlier lines, so the walk is repeated.
    for known_home in (home, None):
        analyzer = _Analyzer(
            cwd, known_home, environ, Variables(environ, is_new_shell=is_new_shell)
        )
        analyzer.text(text, frozenset({cwd}))
        if not analyzer.moves_paths:
            break
    analyzer.effects.commands += analyzer.variables.doubts()
    return analyzer.effects


class _Analyzer:
    """Visits a syntax tree and collects its effects.

    Most methods take the possible working directories before a node, and return those after it.
    """

    def __init__(
        self, cwd: Path, home: Path | None, environ: Container[str], variables: Variables
    ) -> None:
        self.variables = variables
        self.effects = Effects()
        self.moves_paths = False
        self._home = home
        self._environ = environ
        self._parents: list[Command] = []
        self._files = FileUses(self.effects, cwd, home, environ)
        self._has_run_a_program = False

    def text(self, text: str, folders: Folders) -> Folders:
        try:
            return self._script(parse(text), folders)
        except UnsupportedError as why:
            self._unknown(text, str(why))
            self.effects.commands += islice(guessed_commands(text), MAX_COMMANDS)
            return None

    def _unknown(self, source: str, what: str) -> None:
        self.effects.commands.append(Command([Word.plain(source)], unknown=what))

    def _script(self, script: Script, folders: Folders) -> Folders:
        for statement in script:
            after = self._statement(statement, folders)
            folders = folders if statement.in_background else after
        return folders

    def _statement(self, statement: Statement, folders: Folders) -> Folders:
        succeeded = failed = folders
        chain: list[Command] = []
        for pipeline in statement.pipelines:
            start = len(self.effects.commands)
            good, bad = self._pipeline(
                pipeline, failed if pipeline.joined_by == "||" else succeeded
            )
            succeeded = either(good, succeeded) if pipeline.joined_by == "||" else good
            failed = either(bad, failed) if pipeline.joined_by == "&&" else bad

            stage = pipeline.stages[0]
            own = [c for c in self.effects.commands[start:] if c.words is stage.words]
            if pipeline.joined_by != "&&" or not own:
                chain = []
            chain += own
            if len(chain) == 2:
                self.effects.chains.append(chain)
            if len(pipeline.stages) > 1:
                chain = []
        return either(succeeded, failed)

    def _pipeline(self, pipeline: Pipeline, folders: Folders) -> Exits:
        stages = []
        for stage in pipeline.stages:
            start = len(self.effects.commands)
            exits = self._stage(stage, folders)
            stages.append(self.effects.commands[start:])
        if len(stages) > 1:
            self.effects.pipelines.append(stages)
            return folders, folders
        return (exits[1], exits[0]) if pipeline.negated else exits

    def _stage(self, stage: SimpleCommand | CompoundCommand, folders: Folders) -> Exits:
        if len(self.effects.commands) > MAX_COMMANDS:
            raise UnsupportedError(f"a line of more than {MAX_COMMANDS:,} commands")
        self._substitutions((*stage.words, *(r.target for r in stage.redirects)), folders)
        for redirect in stage.redirects:
            self._files.of_redirect(redirect, stage.words, folders)
        if isinstance(stage, CompoundCommand):
            after = self._compound(stage, folders)
            return after, either(after, folders)
        self._substitutions(stage.assignments, folders)
        if not stage.words and not stage.assignments:
            return folders, folders
        has_heredoc = any(redirect.operator.startswith("<<") for redirect in stage.redirects)
        command = Command(stage.words, stage.assignments, has_heredoc=has_heredoc)
        good, bad = self._command(command, folders)
        return good, either(bad, folders) if stage.redirects else bad

    def _substitutions(self, words: Iterable[Word], folders: Folders) -> None:
        for word in words:
            for script in word.scripts:
                self._script(script, folders)

    def _compound(self, compound: CompoundCommand, folders: Folders) -> Folders:
        if compound.kind == "function":
            self._unknown("function", "when a function runs, and in place of what")
        for name in filter(None, (compound.variable, *compound.assigned)):
            self._command(Command([], [Word.plain(f"{name}=")]), folders)
        for word in compound.words:
            if compound.variable:
                self.variables.assign(compound.variable, word)
            elif compound.kind == "arithmetic":
                self.variables.evaluate(word)
        after = folders
        for body in compound.bodies:
            moved = self._script(body, after)
            after = moved if compound.kind == "group" else either(after, moved)
        if compound.kind == "loop" and after != folders:
            for body in compound.bodies:  # A later round may start in any folder.
                self._script(body, None)
            return None
        return folders if compound.kind == "subshell" else after

    def _command(self, command: Command, folders: Folders) -> Exits:
        """Record a command, and mark it as unknown if it cannot be analyzed."""
        command.parent = self._parents[-1] if self._parents else None
        self.effects.commands.append(command)
        try:
            if command.parent and len(self.effects.commands) > 2 * MAX_COMMANDS:
                raise UnsupportedError("so many wrappers")
            self.variables.visit(command)
            return self._analyze(command, folders)
        except UnsupportedError as why:
            command.unknown = str(why)
            command.needs_allow = True
            if command.program in wrappers.WRAPPERS:
                tails = (command.words[at:] for at in range(1, min(len(command.words), 10)))
                self.effects.commands += (Command(tail, needs_allow=False) for tail in tails)
            return folders, folders

    def _analyze(self, command: Command, folders: Folders) -> Exits:
        """Fill in what a command does. Raises `UnsupportedError` if that cannot be known."""
        names = [builtins.name_in(word) for word in command.assignments]
        texts = (word.text.partition("=")[0].removesuffix("+") for word in command.words)
        self.moves_paths |= not {*names, *texts}.isdisjoint(builtins.MOVES_PATHS)
        if not command.words:
            command.harmless_assignments = False
            command.needs_allow = not all(builtins.is_private(n, self._environ) for n in names)
            return folders, folders
        first, *arguments = command.words
        name = first.literal
        if name is None or (name not in ("[", "[[") and "[" in name):
            raise UnsupportedError("the program's name")
        splits_for_read = name == "read" and names == ["IFS"]
        harmless = all(map(builtins.is_harmless_export, command.assignments))
        command.harmless_assignments = harmless or splits_for_read

        if name in ("cd", "pushd", "popd"):
            command.needs_allow = not command.harmless_assignments
            return self._change_directory(name, arguments, folders)
        if builtins.is_harmless(name, arguments, self._environ):
            command.needs_allow = not command.harmless_assignments
            return folders, folders
        self._files.of_program(command, folders)
        self._has_run_a_program = True
        command.risky = programs.risky_option(command.program, arguments)
        if len(self._parents) == _MAX_WRAPPER_DEPTH:
            raise UnsupportedError("so many wrappers")
        self._parents.append(command)
        try:
            after = self._inner_commands(command, name, folders)
        finally:
            self._parents.pop()
        return after, either(after, folders)

    def _change_directory(self, name: str, arguments: Sequence[Word], folders: Folders) -> Exits:
        """Return the possible working directories after `cd`, `pushd` or `popd`."""
        uses_the_stack = name == "popd" or (name, arguments) == ("pushd", [])
        if uses_the_stack or len(arguments) > 1 or not self._home:
            return None, folders
        after: Folders = frozenset({self._home})
        if arguments:
            after = after_cd(arguments[0], folders, self._home)
        # Once a program has run, a folder that is there now may be gone.
        is_sure = after and not self._has_run_a_program and all(map(_can_enter, after))
        return after, after if is_sure and not any("/.." in w.text for w in arguments) else folders

    def _inner_commands(self, command: Command, name: str, folders: Folders) -> Folders:
        """Visit the commands that a wrapper runs, and return the working directories afterwards."""
        program, arguments = command.program, command.words[1:]
        if program in wrappers.SHELLS:
            script = wrappers.shell_script(program, arguments)
            if script is not None:
                self.text(script, folders)
                is_posix = program in ("sh", "dash") and not _ONLY_BASH.search(script)
                if program != "bash" and not is_posix:
                    raise UnsupportedError(f"how {program} reads this")
            else:
                self._script_file(wrappers.script_file(arguments))
            return folders
        if name in ("eval", "trap", "source", ".") or program in wrappers.RUN_TEXT_AS_CODE:
            return self._run_as_code(program, arguments, folders)
        after = folders
        for inner in wrappers.inner_commands(program, arguments):
            if inner.role == "harmless" and "/" not in name and command.harmless_assignments:
                command.needs_allow = False
            start, first_file = len(self.effects.commands), len(self.effects.files)
            where = None if inner.elsewhere else folders
            if inner.folder:
                where = after_cd(inner.folder, where, self._home)
            if inner.is_script:
                self._run_as_code("eval", inner.words, where)
            else:
                exits = self._command(Command(inner.words, inner.assignments), where)
                after = either(*exits) if name in ("command", "builtin") else after
            if inner.role == "runner":
                for part in self.effects.commands[start:]:
                    part.needs_allow = False
                for use in self.effects.files[first_file:]:
                    use.needs_allow = False
        return after

    def _script_file(self, words: Sequence[Word]) -> None:
        """Record a script that a shell reads, so that a deny of `./x.sh` stops `bash ./x.sh`."""
        if words:
            self.effects.commands.append(Command(list(words), needs_allow=False))

    def _run_as_code(self, program: str, arguments: Sequence[Word], folders: Folders) -> Folders:
        """Visit a program such as `eval`, `trap` or `source`, which runs text as shell code."""
        texts = [word.literal for word in (arguments if program == "eval" else arguments[:1])]
        if program in wrappers.RUN_TEXT_AS_CODE or None in texts:
            text = " ".join(word.text for word in arguments if not word.text.startswith("-"))
            self.effects.commands += guessed_commands(text)
            raise UnsupportedError(f"what {program} would run")
        text = " ".join(map(str, texts))
        if text.startswith("-") or (program in ("source", ".") and is_special_file(text)):
            raise UnsupportedError(f"what {program} would run")
        if program in ("source", "."):
            self._script_file(arguments)
        if program == "trap" and self.text(text, None) is None and "cd" in text:
            raise UnsupportedError("where a trap leaves the shell")
        return self.text(text, folders) if program == "eval" else folders


def _can_enter(folder: Path) -> bool:
    return os.path.isdir(folder) and os.access(folder, os.X_OK)
