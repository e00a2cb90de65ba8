"""Words what a check of some edits has found, for the model and for the user."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from hookline.core.files import short_path
from hookline.core.secrets import Secrets
from hookline.core.text import first_few, one_line, plural, printable
from hookline.tools.lsp.new_errors import CodeError

_MOST_ERRORS = 20
_MOST_NAMES = 5


class Report:
    """The new errors after one reply, and the files that could not be checked."""

    def __init__(self, root: Path, secrets: Secrets) -> None:
        self.errors: dict[Path, list[CodeError]] = {}
        self._root = root
        self._secrets = secrets
        self._unchecked: dict[str, list[Path]] = {}

    def not_checked(self, paths: Iterable[Path], reason: str) -> None:
        for path in paths:
            self._unchecked.setdefault(reason, []).append(path)

    def for_model(self) -> str:
        """Return the message, or nothing. It starts so that an edit is not taken for failed."""
        lines = []
        if self._count:
            found = plural(self._count, "new error")
            lines = [f"The language server reports {found}:", *self._error_lines()]
        for reason, paths in self._unchecked.items():
            lines.append(f"Not checked for errors: {self._names(paths)}. {reason}")
        return "Your changes to files were saved. " + "\n".join(lines) if lines else ""

    def for_user(self) -> str:
        if not self._count:
            return ""
        found, names = plural(self._count, "new error"), self._names(list(self.errors))
        return f"The agent is told of {found} in {names}."

    @property
    def _count(self) -> int:
        return sum(map(len, self.errors.values()))

    def _error_lines(self) -> list[str]:
        """List the first errors of every file, so that one file cannot crowd out the others."""
        ranked = [
            (rank, order, path, error)
            for order, (path, errors) in enumerate(self.errors.items())
            for rank, error in enumerate(errors[:_MOST_ERRORS])
        ]
        shown = sorted(sorted(ranked)[:_MOST_ERRORS], key=lambda entry: entry[1])
        lines = [self._line(path, error) for _, _, path, error in shown]
        if self._count > _MOST_ERRORS:
            lines.append(f"[Stopped at {_MOST_ERRORS} of {self._count} errors.]")
        return lines

    def _line(self, path: Path, error: CodeError) -> str:
        diagnostic = error.diagnostic
        message = one_line(self._secrets.mask(diagnostic.message), 500)
        code = f" [{one_line(str(diagnostic.code))}]" if diagnostic.code else ""
        return printable(f"{self._name(path)}:{error.row}:{error.column}: {message}{code}")

    def _names(self, paths: Sequence[Path]) -> str:
        return first_few(list(map(self._name, paths)), _MOST_NAMES)

    def _name(self, path: Path) -> str:
        return printable(one_line(short_path(path, self._root)))
