"""Keeps model keys out of child processes, logs and the model's context."""

from collections.abc import Iterable, Mapping

MASK = "[key hidden]"

# Shorter values are placeholders such as "ollama", and masking them would corrupt ordinary text.
_SHORTEST_KEY = 12
# These are masked in text but stay in a child's environment, since `aws` commands need them.
_ALSO_MASKED = {"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}


class Secrets:
    """Masks API keys in text, and provides an environment without them for child processes."""

    def __init__(self, environ: Mapping[str, str], variables: Iterable[str]) -> None:
        hidden = set(variables)
        values = {environ[name].strip() for name in hidden | _ALSO_MASKED if name in environ}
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
