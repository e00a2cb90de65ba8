"""Ways to spoil a text or a value, for the fuzzers."""

import copy

TOKENS = [
    *"\0\n\r\t\\\"'`{}[](),:;*?&|!#$%<>-~^/ \ufeff\u2028é😀İ",
    *("---\n", "```", "<!--", "/*", "//", "**", "..", "${", "$(", "{{", "(?", "\\u", "\\ud800"),
    *("&a ", "*a", "<<: ", "!!", "- ", ": ", "1e999", "9" * 30, "null", "file://", "@", "{a,b}"),
]
VALUES = [
    *(None, True, 0, -1, 1.5, 1e308, 10**30, "", " ", "*", "\0", "x" * 5000, "~", "~nobody", "/"),
    *("(", "[", "\\", "(a*)*b", "a{99999}", "file://", "file://\0", "skill://**", "@", "@/", "../"),
    *([], {}, [None], [[]], [{}], [""], {"": ""}, {"a": None}, ["*", 1]),
]


def spoilt_bytes(data, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 0, 1, 1, 5, 40])
        elsewhere = rng.randrange(len(data) + 1)
        token = rng.choice(TOKENS).encode()
        pieces = [b"", rng.randbytes(1), data[elsewhere : elsewhere + 30], token * 200]
        data = data[:start] + rng.choice([*pieces, token, token, token]) + data[end:]
    return data


def spoilt_text(text, rng):
    return spoilt_bytes(text.encode(), rng).decode(errors="replace")


def spoilt_value(value, rng):
    """Still valid JSON, so that it gets past the parser."""
    value = copy.deepcopy(value)
    for _ in range(rng.choice([1, 1, 3])):
        if not (slots := list(_slots(value))):
            break
        holder, key = rng.choice(slots)
        old, choice = holder[key], rng.random()
        if choice < 0.1:
            del holder[key]
        elif choice < 0.2 and isinstance(holder, dict):
            holder[rng.choice([key.upper(), spoilt_text(key, rng)])] = holder.pop(key)
        elif choice < 0.6 and isinstance(old, str):
            holder[key] = spoilt_text(old, rng)
        else:
            holder[key] = copy.deepcopy(rng.choice(VALUES))
    return value


def _slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])
