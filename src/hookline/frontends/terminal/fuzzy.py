"""Ranks the paths that hold the typed letters in order, with anything between them."""

import re
from collections.abc import Iterable


def best_paths(typed: str, paths: Iterable[str]) -> list[str]:
    """Return the paths that match `typed`, best first. Letter case does not count."""
    typed = typed.lower()
    # Each gap excludes the letter that follows it, so a search never backtracks.
    in_order = re.compile("".join(f"[^{c}]*+({c})" for c in map(re.escape, typed)))

    def rank(path: str) -> tuple[int, ...]:
        whole = path.lower()
        name = whole.rpartition("/")[2]
        in_name = in_order.match(name)
        found = in_name or in_order.match(whole)
        assert found
        return (
            not name.startswith(typed),
            typed not in name,
            typed not in whole,
            not in_name,
            _jumps_into_words(found),
            len(name),
            len(path),
        )

    return sorted((path for path in paths if in_order.match(path.lower())), key=rank)


def _jumps_into_words(found: re.Match[str]) -> int:
    """Count the matched letters that neither start a word nor follow the previous match."""
    places = {start for start, _ in found.regs[1:]}
    return sum(at > 0 and at - 1 not in places and found.string[at - 1].isalnum() for at in places)
