"""Patterns, and commands, paths and URLs that lie near their edges. No automaton is involved."""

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
    "sudo python[23]",
    r"sudo python\d",
    "(sudo|time|nice) (npm|make)",
    "xargs (rm|cat)",
    "timeout [59] gi[t]",
    "bash -c ls",
    "[Mm]ake",
    "(?i)su",
    "A=[12] make",
    "/bin/rm",
    "cat",
    "(git )?.*",
    "git x|.*",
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
        " -(delete|print)",
        " -delet[e].*",
        " .* -delete",
        " > f",
        " -[a-z]*r[a-z]*",
        r"\s+-\w*f\b.*",
        ' "a b"',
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
    " -r",
    " -f report.txt",
    " --force",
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
    "Docs",
    "[A-C]*",
    "[!a]",
    "..",
    "link",
]
_PATH_STARTS = ["", "", "", "", "./", "../", "../shared/", "/opt/", "$HOME/", "~/", "{..,a}/", "/"]
_URL_PIECES = [
    [
        "",
        "",
        ".*",
        ".*",
        "https://",
        "https?://",
        "^https://",
        "*",
        r"https://.*\.",
        ".*//",
    ],
    [r"example\.com", "example.com", r"Example\.com", r"(docs|api)\.test", "test", r"10\.0\.0\.1"],
    ["", ".*", ".*", "/.*", "(/.*)?", "*", "/*", "/a/.*", ":81/.*", r"\b.*", "$", r".*\.test/.*"],
]
_WRAPPERS = ["sudo ", "env ", "time ", "nice ", "xargs ", "command ", "/bin/", "A=1 ", "LANG=C "]


def command_pattern(rng, regular=False):
    pieces = rng.choices(_PIECES + _IRREGULAR * (not regular), k=rng.randrange(4))
    return rng.choice(["", "", "^"]) + rng.choice(_PROGRAMS) + "".join(pieces)


def path_pattern(rng):
    names = rng.choices(_PATH_PIECES, k=rng.randrange(1, 4))
    return rng.choice(_PATH_STARTS) + "/".join(names) + rng.choice(["", "", "/"])


def url_pattern(rng):
    return "".join(map(rng.choice, _URL_PIECES))


def in_any_case(text, rng):
    return rng.choice([str] * 7 + [str.upper, str.lower, str.title])(text)


def filled_in(pattern, rng, count):
    """Texts made by filling in the pattern's syntax, rightly or not."""

    def group(match):
        return rng.choice(match[1].removeprefix("?:").split("|")) * rng.choice(
            [1, 1, 0, 2] if match[2] else [1]
        )

    def filled(match):
        if rng.random() < 0.2:
            return rng.choice(_FILLERS)
        if match[0] == "." and rng.random() < 0.8:
            return "."
        if match[0].startswith("[") and match[0][1] != "^":
            return rng.choice(match[0][1:].partition("]")[0])
        spellings = {"s": " ", "b": "", "d": "7", ".": ".", "|": "|"}
        return (
            spellings[match[0][1]]
            if match[0][0] == "\\" and match[0][1] in spellings
            else rng.choice([*_FILLERS, "."])
        )

    for _ in range(count):
        text = pattern.removeprefix("^").removeprefix("(?i)").strip("^$")
        for _ in range(3):
            text = re.sub(r"\(([^()]*)\)([?*+]?)", group, text)
        yield re.sub(r"(?:\[[^\]]*\]|\\.|\.)[*+?]?|[*?$]", filled, text)


def near(pattern, rng, count):
    """Command lines made from the pattern, some of them wrapped, quoted or in another case."""
    for text in filled_in(pattern, rng, count):
        words = (text + rng.choice([""] * 20 + _FILLERS)).split(" ")
        at = rng.randrange(len(words))
        words[at] = rng.choice(["{}"] * 12 + ["'{}'", '"{}"', "$V"]).format(
            in_any_case(words[at], rng)
        )
        line = rng.choice([""] * 20 + _WRAPPERS) + " ".join(words)
        yield rng.choice(["{}"] * 20 + ['bash -c "{}"', "ls && {}", "{} | cat"]).format(line)


def urls_near(pattern, rng, count):
    for text in filled_in(pattern, rng, count):
        host, _, path = text.rpartition("//")[2].strip("/ ").partition("/")
        host = rng.choice(
            ["{}"] * 6 + ["a.{}", "{}.", "{}:81", "u@{}", "{}@a.test", "a.test/{}"]
        ).format(in_any_case(host, rng))
        yield f"{rng.choice(['https', 'https', 'http'])}://{host}/{path}"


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
            text,
        )
        text = re.sub(r"^(\$HOME|~)", str(home), in_any_case(text, rng))
        start = rng.choice([""] * 8 + ["deep/", "../", "link/", "../project/", "/"])
        yield start + text + rng.choice(["", "", "/f", "z"]) or "."
