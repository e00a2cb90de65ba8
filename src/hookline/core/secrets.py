"""Keeps model keys out of child processes, logs and the model's context."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

MASK = "[key hidden]"

# Shorter values are placeholders such as "ollama", and masking them would corrupt ordinary text.
_SHORTEST_KEY = 12
# These are masked in text but stay in a child's environment, since `aws` commands need them.
_ALSO_MASKED = {"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}


class Secrets:
    """Masks API keys in text, and provides an environment without them for child processes.

    The keys change with the model in use, so read `child_environ` each time a process starts.
    """

    def __init__(
        self, environ: Mapping[str, str], variables: Iterable[str], values: Iterable[str] = ()
    ) -> None:
        self._environ = environ
        self._variables = list(variables)
        self._values = list(values)
        self._update()

    def add(self, value: str) -> None:
        """Treat `value` as a key from now on."""
        self._values.append(value)
        self._update()

    @contextmanager
    def hiding(self, variable: str | None, values: Collection[str] = ()) -> Iterator[None]:
        """Treat a variable and `values` as keys inside this block. Blocks may overlap."""
        self._values.extend(values)
        self._variables.append(variable or "")
        self._update()
        try:
            yield
        finally:
            self._variables.remove(variable or "")
            for value in values:
                self._values.remove(value)
            self._update()

    def _update(self) -> None:
        environ, hidden = self._environ, set(self._variables)
        values = {environ[name].strip() for name in hidden | _ALSO_MASKED if name in environ}
        values.update(self._values)
        self._keys = sorted((v for v in values if len(v) >= _SHORTEST_KEY), key=len, reverse=True)
        self.longest = len(self._keys[0]) if self._keys else 0
        self.child_environ = {
            name: value
            for name, value in environ.items()
            if name not in hidden and (name in _ALSO_MASKED or self.mask(value) == value)
        }

    def mask(self, text: str) -> str:
        for key in self._keys:
            text = text.replace(key, MASK)
        return text

    def mask_bytes(self, data: bytes) -> bytes:
        for key in self._keys:
            data = data.replace(key.encode(errors="replace"), MASK.encode())
        return data
