"""Patterns, and commands and paths that lie near their edges. No automaton is involved."""

import re

_PROGRAMS = [
    "git",
    "rm",
    "npm",
    "find",
    "./x.sh",
    "su",
    "(git|rm)",
    "(sudo )?make",
    r"(\S*/)?rm",
    ".*",
    "env make",
]
_PIECES = [
    *(
        " push",
        " -rf",
        " a.b",
        " .*",
        ".*",
        "( .*)?",
        " .+",
        r"\s+x",
        r"\s*",
        r"\b",
        r"\b.*",
        " (a|b|)",
        "( -v)*",
    ),
    *(
        "[^&;]*",
        " [^ ]+",
        r" \S+",
        " -[a-z]+",
        r" \d+",
        " -[rf]",
        "x?",
        "$",
        r" \| sh",
        " && ls",
        " -delete",
        " *",
        "*",
        ":*",
    ),
]
_IRREGULAR = [" (?!-i).*", r" (\w) \1", "(?<!x)"]
_FILLERS = [
    "",
    "",
    "x",
    " ",
    " x",
    "-",
    "/",
    "a/b",
    " -v",
    "'\t'",
    " ''",
    "' y'",
    "';'",
    " $V",
    " -delete",
    " >f",
    " | sh",
    "=1 rm",
]
_PATH_PIECES = [
    "src",
    "a",
    "*",
    "*.key",
    "**",
    ".env",
    "a*b",
    "?",
    "{a,src}",
    "[ab]",
    ".env.*",
    "*x*",
]


def command_pattern(rng, regular=False):
    pieces = rng.choices(_PIECES + _IRREGULAR * (not regular), k=rng.randrange(4))
    return rng.choice(["", "", "^"]) + rng.choice(_PROGRAMS) + "".join(pieces)


def path_pattern(rng):
    names = rng.choices(_PATH_PIECES, k=rng.randrange(1, 4))
    return (
        rng.choice(["", "", "", "./", "/opt/", "$HOME/"])
        + "/".join(names)
        + rng.choice(["", "", "/"])
    )


def near(pattern, rng, count):
    """Texts made by filling in the pattern's syntax, rightly or not."""

    def group(match):
        return rng.choice(match[1].removeprefix("?:").split("|")) * rng.choice(
            [1, 1, 0, 2] if match[2] else [1]
        )

    def filled(match):
        if rng.random() < 0.2:
            return rng.choice(_FILLERS)
        if match[0].startswith("[") and match[0][1] != "^":
            return rng.choice(match[0][1:].partition("]")[0])
        spellings = {"s": " ", "b": "", "d": "7", ".": ".", "|": "|"}
        return (
            spellings[match[0][1]]
            if match[0][0] == "\\" and match[0][1] in spellings
            else rng.choice([*_FILLERS, "."])
        )

    for _ in range(count):
        text = pattern.strip("^$")
        for _ in range(3):
            text = re.sub(r"\(([^()]*)\)([?*+]?)", group, text)
        text = re.sub(r"(?:\[[^\]]*\]|\\.|\.)[*+?]?|[*?$]", filled, text)
        yield (
            rng.choice(["", "", "", "", "sudo ", "/bin/", "A=1 "])
            + text
            + rng.choice(["", "", *_FILLERS])
        )


def paths_near(pattern, rng, count, home):
    for _ in range(count):
        text = re.sub(
            r"[{\[]([^}\]]*)[}\]]",
            lambda m: rng.choice(m[1].split(",") if "," in m[1] else m[1]),
            pattern,
        )
        text = re.sub(
            r"\*+|\?",
            lambda _: rng.choice(["", "q", "q/r", "/", ".x"]),
            text.replace("$HOME", str(home)),
        )
        yield rng.choice(["", "", "", "deep/"]) + text + rng.choice(["", "", "/f", "z"]) or "."
