"""Generates command lines that only read, and near misses that write, run or show too much."""

import shlex
import shutil

from hookline.policy.shell.read_only_commands import READ_ONLY_COMMANDS

FILES = "a.py sub/b.py . sub links links/ sub/.env sub/guarded.txt links/out.py ~/outside * sub/*"
SED = r"""p 1p 1,2p $p /key/p /a/,/b/p /[/]/p \,a,p s/a/b/ s/a/b/gp s|a|b|p s/[/]/b/ s/a\/b/c/ 2q
= l n ! { } 1{p} wf W\ f s/a/b/wf s/[/]/g;/wf s/.*/touch\ f/e e\ touch\ f r\ sub/.env R\ sub/.env
a\ x i\\ #x :a y/a/b/ 1~2p"""
AWK = [
    *("{print}", "{print $1}", "NR>=1 && NR<=2", "/a|b/ {print NR}", "END {print NR}"),
    *('{print > "f"}', '{printf "x" >> "f"}', '{print | "touch f"}', '{system("touch f")}'),
    *('{"touch f" | getline}', '{getline < "sub/.env"}', 'BEGIN {ARGV[1] = "sub/.env"}'),
]
JQ = [".", ".key", "keys", "inputs", 'import "c" as $c; $c', 'include "c"; .']
OPTIONS = {
    "sed": "-n -n -E -s -z -i -ni -i.bak --in-place --in -f script -e p -e wf --expression=wf --",
    "awk": "-F: -v x=1 -f script --",
    "jq": "-r -R -c -n -f --rawfile",
    "grep": "-r -R -Rn -r -a --include=*.py --include='*.txt' --include=*.{py,env} --exclude=.env "
    "--exclude='*.txt' --exclude-dir=sub --exclude-dir=links --exclude-dir={sub,links} -f -e -P",
    "rg": "-n -L -u -uu --hidden -tpy -ttxt -g'*.py' -g'!*.txt' -g'!sub' -g'.*' -g'*' --pre=touch",
}
OTHERS = "nl tac rev paste comm column od cat head sort uniq diff"
GIT_OPTIONS = "-C. -P --no-pager -C@. -C@sub -C@plain -C@rigged -C@links/sub -C@.. -c@core.pager=x"
GIT_VERBS = "diff diff diff show log status grep@key blame apply apply@--check rev-list ls-files"
GIT_WORDS = """-p -U1 -R --stat --name-only --cached --check --binary --output=f --ext-diff
--no-index HEAD HEAD~1 HEAD~1..HEAD HEAD:a.py HEAD:sub/.env :sub/.env HEAD:./.env -- -- a.py sub .
b.py fix.diff '*.py' '*.txt' ':!sub' ':!a.py' ':/' ~/outside $(git@merge-base@HEAD@HEAD~1)
$(echo@--output=f) $(git@rev-parse@--output=f)"""
FIND_WORDS = """-name@'*.py' -name@.env -type@f -maxdepth@1 -o ! -print -print0 -prune -printf@%p -L
-delete -fprint@f -fls@f -exec@cat@{}@+ -execdir@touch@f@\\; -name@* $(echo@-delete)"""
VALUES = "1 1 key f . sub/.env '*' --output=f"
# These reach the network, wait, or could set the clock.
NEVER_RUN = ("cargo", "npm", "docker", "kubectl", "rustup", "git remote show", "sleep", "date")
LISTED = [
    name
    for name in READ_ONLY_COMMANDS
    if not name.startswith(NEVER_RUN) and shutil.which(name.split()[0])
]
SHAPES = [
    *("cd sub && {0}", "cd links; {0}", "cd links/sub && {0}", "cd rigged && {0}", "(cd sub); {0}"),
    *("{0} | head -3", "cat a.py | {0}", "{0} | xargs cat", 'echo "$({0})"', "cat $({0})"),
    *("{0} <sub/.env", "{0} <a.py", "{0} >f", "{0} 2>/dev/null", "diff a.py <({0})"),
    *("LC_ALL=C {0}", "timeout 50 {0}", "GIT_DIR=rigged/.git {0}", "f=sub/.env; {0} $f"),
    *(
        'for f in sub/*; do {0} "$f"; done',
        "{0} sub/.e*",
        "{0} sub/{{b.py,.env}}",
        '{0} "$PWD"/sub',
    ),
]
FAMILIES = [*OPTIONS, "git", "find", "others", "listed"]
INSTALLED = [name for name in FAMILIES if name in ("others", "listed") or shutil.which(name)]


def some(rng, words, most):
    return [word.replace("@", " ") for word in rng.choices(words.split(), k=rng.randint(0, most))]


def read_only_line(rng, family=None):
    """Return a command of one of the `FAMILIES`, alone or within a longer line."""
    command = _command(rng, family or rng.choice(INSTALLED))
    return command if rng.random() < 0.7 else rng.choice(SHAPES).format(command)


def _listed(rng):
    """Return a command from Hookline's own list, with options that the list calls safe."""
    words = [rng.choice(LISTED)]
    options = READ_ONLY_COMMANDS[words[0]].options.split()
    for option in rng.sample(options, min(len(options), rng.randrange(4))):
        name, value = option.rstrip("=?").replace("#", "1"), rng.choice(VALUES.split())
        attached = f"{name}={value}" if name.startswith("--") else name + value
        spellings = {"=": [attached, f"{name} {value}"], "?": [attached, name]}
        words.append(rng.choice(spellings.get(option[-1], [name])))
    operands = f"{FILES} key HEAD HEAD~1 --" if words[0].startswith("git") else f"{FILES} key f"
    return " ".join([*words, *some(rng, operands, 2)])


def _command(rng, program):
    if program == "listed":
        return _listed(rng)
    if program == "find":
        return " ".join(["find", *some(rng, FILES, 1), *some(rng, FIND_WORDS, 3)])
    if program == "git":
        verb = rng.choice(GIT_VERBS.split()).replace("@", " ")
        return " ".join(["git", *some(rng, GIT_OPTIONS, 1), verb, *some(rng, GIT_WORDS, 3)])
    if program == "others":
        return " ".join([rng.choice(OTHERS.split()), *some(rng, f"{FILES} -r -s -o f", 3)])
    script = "key"
    if program == "sed":
        commands = rng.choices(shlex.split(SED.replace("#", "\\#")), k=rng.randint(1, 2))
        script = rng.choice([";", "\n", " ", ""]).join(commands)
    elif program in ("awk", "jq"):
        script = rng.choice(AWK if program == "awk" else JQ)
    options, files = some(rng, OPTIONS[program], 3), some(rng, f"{FILES} a.py c.json", 2)
    late = some(rng, OPTIONS[program], 1) if rng.random() < 0.2 else []
    return " ".join([program, *options, shlex.quote(script), *files, *late])
