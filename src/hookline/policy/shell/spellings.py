"""Spells a command in the other ways that mean the same, so that `rm -rf *` stops `rm x -f -r`.

The spellings depend on the command alone and never on a pattern. A 2.x deny and the V3 deny that
it is converted to are therefore tried on the same texts, which the upgrade's proof relies on.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations, product

from hookline.policy.shell.getopt import Option, Parsed, getopt, options_in
from hookline.policy.shell.syntax import Word
from hookline.policy.shell.usages import GLOBAL_OPTIONS, OPTIONS

# Up to this many of a command's options are combined in ones, twos, threes and fours.
_COMBINED = {1: 64, 2: 12, 3: 5, 4: 4}
_MAX_CHARACTERS = 1000
_SAME_MODES = (
    ("777", "a+rwx", "a=rwx", "ugo+rwx", "ugo=rwx"),
    ("666", "a=rw", "ugo=rw"),
    ("+x", "a+x", "ugo+x"),
)
_MODE_CLAUSE = re.compile("([ugoa]*)([-+=])([rwx]*)")
_MODE_BITS = {"u": 0o700, "g": 0o070, "o": 0o007, "r": 0o444, "w": 0o222, "x": 0o111}
_SHORTHANDS = {"git branch": {"-D": ("-d", "-f"), "-M": ("-m", "-f")}}
_EXPANSION = re.compile("[$`{]")
_REFSPEC_MARKS = {"+": "-f", ":": "-d"}


def split_subcommand(program: str, arguments: Sequence[Word]) -> tuple[str, Sequence[Word]]:
    """Return a name such as `git push`, without global options, and the arguments after it."""
    name = program
    while name in GLOBAL_OPTIONS:
        rest = getopt(arguments, GLOBAL_OPTIONS[name], in_front=True).operands
        if not rest or rest[0].literal is None:
            break
        name, arguments = f"{name} {rest[0].text}", rest[1:]
    if arguments and (longer := f"{name} {arguments[0].text}") in OPTIONS:
        return longer, arguments[1:]
    return name, arguments


class Spellings:
    """The other spellings of one command."""

    def __init__(self, program: str, arguments: Sequence[Word]) -> None:
        self._name, self._arguments = split_subcommand(program, arguments)
        self._has_subcommand = self._name != program
        self._options: list[str] = []
        self._operands: list[Word] = []
        self._has_computed_option = False
        if self._name in OPTIONS:
            parsed = getopt(self._arguments, OPTIONS[self._name])
            _add_implied_options(self._name, parsed)
            self._options = list(dict.fromkeys(_selections(parsed, OPTIONS[self._name])))
            self._operands = parsed.operands
            self._has_computed_option = any(_EXPANSION.search(name) for name, _ in parsed.in_order)

    def texts(self) -> Iterator[str]:
        """Yield the command with each selection of its options, before and after the operands."""
        name = self._name
        if self._has_subcommand:
            yield " ".join((name, *(word.text for word in self._arguments)))
        for operands in map(_shortened, _operand_texts(name, self._operands)):
            if operands:
                yield f"{name} {operands}"
            for options in self._options:
                yield f"{name} {options} {operands}".rstrip()
                if operands:
                    yield f"{name} {operands} {options}"

    def forms(self) -> Iterator[list[Word]]:
        """Yield the spellings whose options come first, as words that may yet be expanded."""
        if self._has_subcommand:
            yield [Word.plain(self._name), *self._arguments]
        if self._has_computed_option:  # A word such as `--$name` may become any option.
            yield [Word.plain(self._name), Word.computed("OPTIONS...")]
        for options in self._options:
            yield [Word.plain(f"{self._name} {options}"), *self._operands[:8]]


def _add_implied_options(name: str, parsed: Parsed) -> None:
    """Add the options that others stand for, or that a refspec such as `+main` implies."""
    implied: list[str] = []
    for short, parts in _SHORTHANDS.get(name, {}).items():
        if parsed.has(short) or all(map(parsed.has, parts)):
            implied += (short, *parts)
    if name == "git push":
        marks = {word.text[0] for word in parsed.operands if len(word.text) > 1}
        implied += (option for mark, option in _REFSPEC_MARKS.items() if mark in marks)
    for option in implied:
        parsed.options[options_in(OPTIONS[name])[option]] = None


def _selections(parsed: Parsed, table: str) -> Iterator[str]:
    """Yield a few of the options at a time, in each order and under each name."""
    rank = {option: at for at, option in enumerate(options_in(table).values())}
    options = sorted(parsed.options, key=lambda option: rank.get(option, len(rank) + 100))
    spelt = [list(_names(option, parsed.options[option])) for option in options[: _COMBINED[1]]]
    for size, among in _COMBINED.items():
        if size == 4 and len(spelt) > among:
            break
        for chosen in permutations(spelt[:among], size):
            for names in product(*chosen):
                is_cluster = all(len(name) == 2 for name in names[:-1]) and names[-1][1] != "-"
                if is_cluster:
                    yield "-" + "".join(name[1:] for name in names)
                # Nobody writes a pattern that mixes three or more short and long names.
                if size < 3 or is_cluster or all(name.startswith("--") for name in names):
                    yield " ".join(names)


def _names(option: Option, value: Word | None) -> Iterator[str]:
    text = value.text[:100] if value else ""
    for name in option.names:
        if value is None or not option.takes_value:
            yield name
        if value:
            yield f"{name}={text}" if len(name) > 2 else f"{name}{text}"
        if value and option.takes_value:
            yield f"{name} {text}"


def _operand_texts(name: str, operands: Sequence[Word]) -> set[str]:
    texts = [word.text for word in operands]
    forms = [texts]
    if name == "chmod" and texts:
        octal = _octal_mode(texts[0])
        same = [mode for modes in _SAME_MODES if (octal or texts[0]) in modes for mode in modes]
        same += (octal, f"0{octal}") if octal else ()
        forms += ([mode, *texts[1:]] for mode in same)
    if name == "git push":
        forms.append([text.lstrip("+:") for text in texts])
    return {" ".join(" ".join(form).split()) for form in forms}


def _octal_mode(mode: str) -> str | None:
    """Return `755` for `0755` or `u=rwx,go=rx`, or None if the result depends on the file."""
    if mode.isdigit():
        return mode.lstrip("0").zfill(3)
    value = settled = 0
    for text in mode.split(","):
        if not (clause := _MODE_CLAUSE.fullmatch(text)):
            return None
        who = sum(_MODE_BITS[letter] for letter in set((clause[1] or "a").replace("a", "ugo")))
        bits = who & sum(_MODE_BITS[letter] for letter in set(clause[3]))
        changed = who if clause[2] == "=" else bits
        value = value & ~changed | (0 if clause[2] == "-" else bits)
        settled |= changed
    return f"{value:03o}" if settled == 0o777 else None


def _shortened(text: str) -> str:
    """Leave out the middle of a very long text, which every spelling would have to repeat."""
    half = _MAX_CHARACTERS // 2
    return text if len(text) <= _MAX_CHARACTERS else f"{text[:half]} {text[-half:]}"
