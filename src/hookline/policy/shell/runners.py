"""Finds the command that a runner such as `uv run` or `npx` starts, so that denies can see it.

Runners gain options with every release. One that is not listed here may or may not take a value,
so both readings are followed, and a deny applies if it matches either.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from hookline.policy.shell.syntax import UnsupportedError, Word

RUNNERS = (
    *("npx", "pnpx", "bunx", "uvx", "corepack", "uv run", "uv tool run", "pipx run"),
    *("npm exec", "npm x", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "yarn run"),
    *("bun x", "bun run", "bun exec", "bundle exec", "rbenv exec", "pyenv exec", "asdf exec"),
    *(f"{tool} run" for tool in ("poetry", "pipenv", "pdm", "hatch", "rye", "pixi", "volta")),
    *(f"{tool} run" for tool in ("conda", "mamba", "micromamba", "hatch env", "dotenv", "devbox")),
    *("mise exec", "mise x", "composer exec", "cabal exec", "stack exec", "opam exec"),
    *("rustup run", "direnv exec", "yarn workspace", "yarn workspaces foreach"),
    *("git submodule foreach", "nix develop", "nix shell", "nix-shell", "xvfb-run", "caffeinate"),
    *("cross-env", "dotenv", "dotenvx run", "doppler run", "op run", "fnm exec"),
)
_STARTS = {" ".join(name.split()[:length]) for name in RUNNERS for length in (1, 2, 3)}
_WITH_AN_OPERAND = ("rustup run", "direnv exec", "yarn workspace")
# These run any word that is not one of their own commands.
_RUN_BY_DEFAULT = ("pnpm", "yarn", "bun", "yarn workspace", "yarn workspaces foreach")
_OWN_COMMANDS = re.compile(
    "add|rm|remove|i|install|link|unlink|ls|list|test|env|init|info|patch|set|version|why|publish"
)
# These take their command only as the value of an option.
_NIX = ("nix develop", "nix shell", "nix-shell")
_PYTHON = re.compile(r"python[0-9.]*")
_ASSIGNMENT = re.compile(r"\w+=")
_FOLDER_OPTIONS = ("--directory", "--cwd", "--dir", "-C")
_SCRIPT_OPTIONS = ("-c", "--call", "--command", "--run")
_WITH_VALUE = re.compile(
    "--(python|with(-editable|-requirements)?|extra|group|from|spec|package|project|env-file"
    "|index(-url)?|name|prefix|filter|registry|environment|directory|cwd|dir)"
)
_WITHOUT_VALUE = re.compile(
    "-[qvy]+|--(yes|quiet|verbose|silent|frozen|locked|offline|isolated|no-sync|no-project|bun"
    "|no-capture-output|live-stream|all-extras|no-dev|active|no-install|recursive)|-p[0-9.]+"
)
_MAX_READINGS = 32


class Run(Struct, frozen=True):
    """One reading of what a runner starts."""

    words: list[Word]
    is_script: bool = False
    """Whether the one word is text for a shell."""
    folder: Word | None = None


def runs_of(program: str, arguments: Sequence[Word]) -> list[Run]:
    """Return every command that `program` may start, if it is a runner.

    Raises `UnsupportedError` if its arguments can be read in too many ways.
    """
    if _PYTHON.fullmatch(program) and len(arguments) > 1 and arguments[0].text == "-m":
        program, arguments = arguments[1].text, arguments[2:]
    if program not in _STARTS or (program == "git" and all(w.text != "foreach" for w in arguments)):
        return []
    return _readings(program, arguments)


def _readings(program: str, arguments: Sequence[Word]) -> list[Run]:
    runs: list[Run] = []
    # For each position, this holds the subcommands and folders with which it can be reached.
    reached: dict[int, dict[tuple[str, Word | None], None]] = {0: {(program, None): None}}
    for at, word in enumerate(arguments):
        states = reached.pop(at, {})
        for name, folder in states:
            if word.known_start.startswith("-") and not word.splits:
                option, value = _option_at(arguments, at)
                takes_a_script = name in RUNNERS or name == "npm"
                if takes_a_script and _may_become_a_script_option(word):
                    raise UnsupportedError(f"which option of {name} this is")
                if value and option in _SCRIPT_OPTIONS and name.startswith("nix "):
                    return [*runs, Run(list(arguments[at + 1 :]), folder=folder)]
                if value and option in _SCRIPT_OPTIONS and takes_a_script:
                    runs.append(Run([value], True, folder))
                where = value if option in _FOLDER_OPTIONS else folder
                steps = [(width, name, where) for width in _widths(word.text, value)]
            elif (longer := f"{name} {word.text}") in _STARTS:
                steps = [(2 if longer in _WITH_AN_OPERAND else 1, longer, folder)]
            elif name.startswith("yarn workspace") and word.text in ("exec", "run"):
                steps = [(1, "yarn exec", folder)]
            elif _precedes_the_command(name, word):
                steps = [(1, name, folder)]
            else:
                steps = []
                runs += _started(name, list(arguments[at:]), folder)
            for width, subcommand, where in steps:
                reached.setdefault(at + width, {})[subcommand, where] = None
        if len(runs) + len(states) > _MAX_READINGS:
            raise UnsupportedError(f"which command {program} runs among so many options")
    return runs


def _precedes_the_command(name: str, word: Word) -> bool:
    """Tell whether an operand is a tool's version, a package or an assignment."""
    is_version = name.startswith("mise ") and "@" in word.text
    is_assignment = name in RUNNERS and _ASSIGNMENT.match(word.known_start)
    return is_version or name in _NIX or bool(is_assignment)


def _may_become_a_script_option(word: Word) -> bool:
    """Tell whether an expansion or a glob could turn `word` into an option such as `--call`."""
    start = re.split(r"[*?\[]", word.known_start)[0]
    return word.literal is None and any(option.startswith(start) for option in _SCRIPT_OPTIONS)


def _option_at(arguments: Sequence[Word], at: int) -> tuple[str, Word | None]:
    """Return an option's name, and the value that it has if it takes one."""
    name, equals, _ = arguments[at].text.partition("=")
    if equals:
        return name, arguments[at].after(len(name) + 1)
    return name, arguments[at + 1] if at + 1 < len(arguments) else None


def _widths(option: str, value: Word | None) -> tuple[int, ...]:
    """Return the numbers of words that an option may take up, with its value."""
    if option == "--" or "=" in option or _WITHOUT_VALUE.fullmatch(option):
        return (1,)
    if value and (value.splits or "*" in value.bare or "?" in value.bare):
        return (1, 2)  # It may expand to both the value and the command.
    return (2,) if _WITH_VALUE.fullmatch(option) else (1, 2)


def _started(name: str, words: list[Word], folder: Word | None) -> Iterator[Run]:
    """Yield what the runner `name` starts, given the words from its first operand on."""
    first, *rest = words
    if name in _RUN_BY_DEFAULT:
        if _OWN_COMMANDS.fullmatch(first.text):
            return
    elif name not in RUNNERS:
        return
    if name.startswith("npm ") and "--" in (texts := [word.text for word in rest]):
        del rest[texts.index("--")]
    if name.startswith("hatch ") and re.match(r"[\w.-]*:", first.known_start):
        first = first.after(first.text.index(":") + 1)  # The prefix names an environment.
    if first.is_known and re.search(r"[\s;|&]", first.text):
        yield Run([Word.plain(" ".join((first.text, *(w.source for w in rest))))], True, folder)
    elif first.literal and (versioned := re.fullmatch(r"(.+?)(?:@|==)[^/]*", first.text)):
        yield Run([Word.plain(versioned[1]), *rest], folder=folder)
    else:
        yield Run([first, *rest], folder=folder)
