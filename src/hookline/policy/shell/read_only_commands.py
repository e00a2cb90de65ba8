"""Lists the read-only commands, each with the options that are known to keep it read-only."""

from typing import Literal

from msgspec import Struct

Operands = Literal["none", "text", "names", "files", "one file", "search", "script", "revisions"]
"""What a command's operands are.

`names` are paths whose content is not shown. `search` is a pattern that is followed by files,
and `script` is a script that is followed by files.
"""


class ReadOnlyUsage(Struct, frozen=True):
    """The operands and options with which a command is read-only."""

    operands: Operands
    options: str = ""
    """The permitted options, in the notation of `options_in`."""


def _letters(letters: str) -> str:
    return " ".join(f"-{letter}" for letter in letters)


_GREP = f"{_letters('EFGHILPRTZabchilnoqrsvwxz')} -e= -m= -A= -B= -C= -# --color? --include= "
_GREP += "--exclude= --exclude-dir= --line-number --ignore-case --count --files-with-matches "
_GREP += "--recursive --dereference-recursive --extended-regexp --fixed-strings --word-regexp "
_GREP += "--invert-match --only-matching --no-messages --no-filename --with-filename --quiet "
_GREP += "--files-without-match --binary-files= --regexp= --max-count= --null --line-buffered "
_GREP += "--context= --after-context= --before-context="
_RG = f"{_letters('0FHILNPSUaclinopqsuvwx')} -e= -g= -t= -T= -m= -A= -B= -C= --color= --glob= "
_RG += "--type= --files --hidden --no-ignore --no-heading --line-number --count --json "
_RG += "--files-with-matches "
_RG += "-M= --follow --ignore-case --smart-case --fixed-strings --word-regexp --multiline "
_RG += "--regexp= --max-count= --max-depth= --max-columns= --context= --after-context= --sort= "
_RG += "--before-context= --only-matching --no-messages --no-filename --with-filename --vimgrep"
_SED = "-E -n -r -s -u -z -e= --quiet --silent --regexp-extended --expression="
_DIFF = "-p -s -w -b -z -M? -U? --patch --stat? --numstat --shortstat --summary --name-only "
_DIFF += "--name-status --color? --no-color --no-ext-diff --word-diff? --unified? --diff-filter= "
_DIFF += "-u -R -W --no-patch --raw --binary --full-index --minimal --patience --histogram "
_DIFF += "--no-prefix --no-renames --find-renames? --no-textconv --ignore-all-space --abbrev? "
_DIFF += "--ignore-space-change --ignore-blank-lines --function-context --color-words? "
_DIFF += "--compact-summary --dirstat? --relative? "
_LOG = f"{_DIFF} -# -i -n= -S= -G= --max-count= --skip= --oneline --graph --decorate? --all "
_LOG += "--pretty? --format? --date= --since= --until= --after= --before= --author= --grep= "
_LOG += "--reverse --merges --no-merges --first-parent --follow --abbrev-commit --left-right "
_LOG += "--no-decorate --branches? --tags? --remotes? --topo-order --date-order --parents"
_REFS = "--sort= --format= --contains? --merged? --no-merged? --points-at= --color? -l --list"
_KUBECTL = "-A -n= -l= -o= -c= --all-namespaces --namespace= --selector= --output= --tail= --since="
_NPM = "-g -l --json --long --all --global --depth= --omit="

READ_ONLY_COMMANDS: dict[str, ReadOnlyUsage] = {
    **dict.fromkeys(("pwd", "whoami", "groups", "tty", "uptime", "nproc"), ReadOnlyUsage("none")),
    **dict.fromkeys(("basename", "dirname", "sleep", "seq", "cal"), ReadOnlyUsage("text")),
    **dict.fromkeys(("which", "type"), ReadOnlyUsage("text", "-a")),
    "command -v": ReadOnlyUsage("text"),
    "date": ReadOnlyUsage("text", "-u -R -I? --iso-8601? --utc"),
    "df": ReadOnlyUsage("names", _letters("hikT")),
    "free": ReadOnlyUsage("none", _letters("bghkm")),
    "id": ReadOnlyUsage("text", _letters("Ggnu")),
    "lsb_release": ReadOnlyUsage("none", _letters("acdirs")),
    "uname": ReadOnlyUsage("none", _letters("amnoprsv")),
    "cat": ReadOnlyUsage("files", _letters("AETbenstv")),
    "cmp": ReadOnlyUsage("files", "-l -s"),
    "cut": ReadOnlyUsage("files", "-s -b= -c= -d= -f="),
    "diff": ReadOnlyUsage("files", f"{_letters('Nbiqruwy')} -U= --brief --color?"),
    "du": ReadOnlyUsage("names", f"{_letters('achkms')} -d= --max-depth="),
    "file": ReadOnlyUsage("files", "-b -i --mime-type"),
    **dict.fromkeys(("grep", "egrep", "fgrep"), ReadOnlyUsage("search", _GREP)),
    "sed": ReadOnlyUsage("script", _SED),
    "awk": ReadOnlyUsage("script", "-F= -v="),
    "jq": ReadOnlyUsage("script", f"{_letters('CMRSacejnrs')} --raw-output --compact-output"),
    "column": ReadOnlyUsage("files", "-t -s="),
    "comm": ReadOnlyUsage("files", "-#"),
    "od": ReadOnlyUsage("files", "-b -c -v -x -A= -N= -j= -t="),
    "paste": ReadOnlyUsage("files", "-s -d="),
    **dict.fromkeys(("rev", "tac"), ReadOnlyUsage("files")),
    "head": ReadOnlyUsage("files", "-q -n= -c= -#"),
    "ls": ReadOnlyUsage("names", f"{_letters('1AFRSadghilnoprstu')} --color?"),
    "nl": ReadOnlyUsage("files", "-b= -n= -s= -v= -w="),
    "realpath": ReadOnlyUsage("names"),
    "readlink": ReadOnlyUsage("names", "-f"),
    "rg": ReadOnlyUsage("search", _RG),
    "sort": ReadOnlyUsage("files", f"{_letters('Vbfghnrsu')} -k= -t="),
    "stat": ReadOnlyUsage("names", "-c= --format="),
    "tail": ReadOnlyUsage("files", "-q -n= -c= -#"),
    "tr": ReadOnlyUsage("text", "-c -d -s"),
    "tree": ReadOnlyUsage("names", "-a -d -f -L= -I= -P= --dirsfirst"),
    "uniq": ReadOnlyUsage("one file", "-c -d -i -u"),  # It would write to a second file.
    "wc": ReadOnlyUsage("files", _letters("Lclmw")),
    **dict.fromkeys(("md5sum", "sha1sum", "sha256sum"), ReadOnlyUsage("files")),
    "git apply --check": ReadOnlyUsage("files", "-R -v -p= --reverse --cached --stat --verbose"),
    "git apply --stat": ReadOnlyUsage("files", "--check --summary"),
    "git blame": ReadOnlyUsage("revisions", "-e -l -s -w -L= --date= --porcelain"),
    "git branch": ReadOnlyUsage("none", f"-a -r -v --all --remotes --show-current {_REFS}"),
    "git check-ignore": ReadOnlyUsage("names", "-n -q -v"),
    "git describe": ReadOnlyUsage(
        "text", "--tags --always --long --all --dirty? --abbrev? --match="
    ),
    "git diff": ReadOnlyUsage(
        "revisions", f"{_DIFF} --cached --staged --check --quiet --exit-code --merge-base"
    ),
    "git grep": ReadOnlyUsage(
        "search", f"{_letters('EFHILPWchilnopqvw')} -e= -A= -B= -C= --line-number --cached"
    ),
    "git log": ReadOnlyUsage("revisions", _LOG),
    "git ls-files": ReadOnlyUsage(
        "names", f"{_letters('cdmosz')} --cached --others --exclude-standard"
    ),
    "git ls-tree": ReadOnlyUsage("text", "-d -l -r -t --name-only"),
    "git merge-base": ReadOnlyUsage("text", "--all --is-ancestor --fork-point"),
    "git name-rev": ReadOnlyUsage("text", "--name-only --tags"),
    "git reflog": ReadOnlyUsage("none", "-# -n= --date="),
    "git reflog show": ReadOnlyUsage("revisions", _LOG),
    "git remote": ReadOnlyUsage("none", "-v"),
    "git remote show": ReadOnlyUsage("text", "-n"),
    "git rev-list": ReadOnlyUsage("revisions", f"{_LOG} --count --max-parents="),
    "git rev-parse": ReadOnlyUsage(
        "text", "-q --abbrev-ref? --short? --verify --show-toplevel --git-dir"
    ),
    "git shortlog": ReadOnlyUsage("revisions", "-e -n -s --all --since= --no-merges"),
    "git show": ReadOnlyUsage("revisions", _LOG),
    "git stash list": ReadOnlyUsage("none"),
    "git stash show": ReadOnlyUsage("revisions", _DIFF),
    "git status": ReadOnlyUsage("names", "-b -s -u? --short --branch --porcelain? --ignored"),
    "git tag": ReadOnlyUsage("none", f"-n? {_REFS}"),
    "git worktree list": ReadOnlyUsage("none", "--porcelain"),
    "cargo metadata": ReadOnlyUsage("none", "--no-deps --format-version= --locked --offline"),
    "cargo search": ReadOnlyUsage("text", "--limit="),
    "cargo tree": ReadOnlyUsage("none", "-d -e= -i= -p= --depth= --duplicates --workspace"),
    **{f"npm {verb}": ReadOnlyUsage("text", _NPM) for verb in ("list", "ls", "outdated", "search")},
    **{f"npm {verb}": ReadOnlyUsage("text", "--json") for verb in ("view", "info", "show")},
    "npm audit": ReadOnlyUsage("none", f"{_NPM} --audit-level="),
    **{
        f"docker {verb}": ReadOnlyUsage(
            "text", "-a -q -n= -t --all --format= --filter= --tail= --since= --no-stream"
        )
        for verb in ("ps", "images", "inspect", "logs", "top", "stats", "port", "history", "diff")
    },
    **{
        f"kubectl {v}": ReadOnlyUsage("text", _KUBECTL)
        for v in ("get", "describe", "logs", "top", "explain")
    },
    **dict.fromkeys(("rustup show", "rustup which"), ReadOnlyUsage("text")),
    **dict.fromkeys(("cargo locate-project", "npm whoami", "docker info"), ReadOnlyUsage("none")),
    **dict.fromkeys(("kubectl cluster-info", "kubectl api-resources"), ReadOnlyUsage("none")),
    **{
        f"{program} {word}": ReadOnlyUsage("none", "--client")
        for program in ("git", "cargo", "docker", "kubectl", "rustup")
        for word in ("version", "--version")
    },
    "npm --version": ReadOnlyUsage("none"),
}
