"""Generates command lines. None holds an absolute path, so none can leave its temporary folder."""

import re

# Text with a slash is one character until the mutations are over, so that none can split it.
WITH_A_SLASH = ("./", "~/", "$PWD/", '"$(pwd)"/', "${HOME}/", "/dev/null", "${c/a/b}")
STAND_INS = [chr(0xE000 + at) for at in range(len(WITH_A_SLASH))]
HERE, HOME, PWD, PRINTED_PWD, HOME_VARIABLE, NOWHERE, REPLACED = STAND_INS
SPELT_OUT = str.maketrans(dict(zip(STAND_INS, WITH_A_SLASH, strict=True)))

INNOCENT = ["ok", "ok", "ok a", "ok 'a b'", 'ok "a;b"', "git status", "echo hi", "cat data", "true"]
INNOCENT += [
    "ok $((n+1))",
    "[ $n -eq 1 ]",
    "[[ $n -lt m ]]",
    "((n++))",
    "n=$((n * 2))",
    "git rm -r a",
]
INNOCENT += [
    *("n=$(wc -l <data)", "n=$(grep -c t data)", "n=$?", "n=${#x}", "ok $((${n:-0} + RANDOM))"),
    *('[ "$x" -eq 1 ]', "[[ $c == b* && -f data ]]", "[[ $c =~ ^b ]]", f"ok {REPLACED} ${{c:0:1}}"),
    *("set -euo pipefail", "export CI=1", "IFS= read -r m <data", "unset n", "wait", ":"),
    "printf '%s' \"$x\"",
]
GUILTY = [
    *("git clean -df", "git clean a -d --for", "git -C sub clean -qf -d", "git clean -e a -fd"),
    *("bad", "bad x", "other", "git push", "git push origin", "'bad'", 'b"a"d', "b\\ad", "ba\\\nd"),
    *("$'bad'", "$'\\x62ad'", f"{HERE}bad", "git -C sub push", "git 'push'", "git {push,x}"),
    *(
        "git pus?",
        "git $p",
        'git "$p"',
        "git ${u:-push}",
        "git $(echo push)",
        "git $u push",
        "find push -exec git {} \\;",
    ),
    *("$c", "${u:-bad}", "$(echo bad)", "{bad,x}", "ba?", "git p\\\nush", "git > fine push"),
    *("git -c a=b push", "git --no-pager push", "git clean $f -fd", "git clean -{f,d}", "${c%x}"),
    *(
        f"{PWD}bad",
        "b''ad",
        '"$c"',
        "git ${p:0:4}",
        "git clean --force -d",
        "sh bad",
        f". {HERE}bad",
        "git clean -d --f$u",
    ),
]
HIDDEN = [
    *(
        "n=$x",
        "n=x",
        "m=n",
        "n=$v",
        'read n <<<"$x"',
        'export n="$x"',
        "n+=x",
        'ok "$x"; ok $((_))',
    ),
    *(
        'for n in "$x"; do ((n)); done',
        "n=x; [[ n -eq 1 ]]",
        "n=$(echo x); ok $(($n))",
        "((PATH=1))",
    ),
    *(
        "n=1; m1=$x; ok $((m$n))",
        "n=m; k=k; mk=$x; ok $(($n$k))",
        "ok ${u:-$((x))}",
        "n=$v; [ $n ]",
    ),
    *('read <<<"$x"; ((REPLY))', "env n=\"$x\" bash -c '((n))'", "sh -c '((bad))'", "((bad) )"),
    *("for ((i=x; i<1; i++)); do ok; done", "ok $(( $(echo x) ))", "ok <<E\n$((x))\nE"),
    *("ok $((x))", "((x))", "let x", "[[ x -eq 1 ]]", "[[ $x -eq 1 ]]", '[ -v "$x" ]', "[ $v ]"),
    *('printf -v "$x" 1', 'read "$x" <data', "ok ${c:x}", "ok ${!x}", "ok ${a[x]}", "ok $[x]"),
    *("ok ${x@P}", "OPTIND=$x", 'declare "$x"=1', "a[x]=1", "PS4=$x; set -x; ok", "ok $x"),
    *("hash -p bad ok; ok", "shopt -s expand_aliases\nalias ok=bad\nok", 'test "$f" "$x"'),
    *('for OPTIND in "$x"; do ok; done', 'unset "$x"', "echo bad | bash", "bash <<< bad"),
    *("echo bad | xargs env", "echo push | xargs git", "mapfile -c1 -C bad <data", "PATH=. ok"),
    *(
        "n=$(cat <<<$x)",
        "n=$(seq -f $x%g 1)",
        "n=$(wc -l data)",
        "n=${u:-$x}",
        "n=${n:-x}",
        "n=x n=1",
    ),
    *(": ${n:=$x}", "for n in {x,1}; do ((n)); done", "IFS= read -r n <<<$x", "export n=x", "n=$_"),
    *("((n = x))", "((n ? x : x))", "[[ 1 -lt $x ]]", "[[ -v $x ]]", "test $f $x", "RANDOM=$x"),
    *("[[ $x =~ .* ]]; ((BASH_REMATCH))", "printf -v n %s $x", "wait -p $x", "set -- $x; (($1))"),
    *(
        "CDPATH=sub",
        "export PATH=.",
        "unset PATH; ok",
        "read PATH <<<1; ok",
        "for PATH in 1; do ok; done",
    ),
]
TARGETS = [
    "fine",
    "fine",
    "'fine'",
    "no",
    "$c",
    "n*",
    f"{HOME}fine",
    f"{HERE}fine",
    "&2",
    "&no",
    "link",
    *(f"{PWD}fine", f"{PRINTED_PWD}fine", f"{HOME_VARIABLE}fine", NOWHERE, "{fine,}", "&-"),
]
SHAPES = [
    *("for ((i=0; i<2; i++)); do {0}; done", "for i in 1 2; do {0}; {1}; done", "{0}; ok $((n))"),
    *("uv run {0}", "uv run --python 3 {0}", "uv --new 1 run --newer {0}", "uv run --new 1 -- {0}"),
    *("{0}; {1}", "{0} && {1}", "{0} || {1}", "{0} | {1}", "{0} & {1}", "{0}\n{1}", "{0} |& {1}"),
    *("( {0} )", "{{ {0}; }}", "! {0}", "time {0}", "{0} # {1}", "{0} \\\n && {1}", "ok a#b; {0}"),
    *("ok $({0})", 'ok "$({0})"', "ok `{0}`", 'ok "`{0}`"', "ok <({0})", "ok > >({0})", "y=$({0})"),
    *("ok ${{u:-$({0})}}", "ok ${{u:-`{0}`}}", "ok \"${{u:-'$({0})'}}\"", "ok ${{u:-<({0})}}"),
    *("ok '$({0})'", 'ok "\\$({0})"', "ok \\'; {0}; ok \\'", "ok $'\\''; {0} #'", "ok <<< $({0})"),
    *("ok <<E\n$({0})\nE\n{1}", "ok <<'E'\n$({0})\nE\n{1}", "ok <<-E\n\t`{0}`\n\tE\n{1}"),
    *("ok <<E; {0}\ntext\nE", "ok <<E\nE\\\n\n{0}\nE", "ok <<E <<'F'\n$({0})\nE\n$({1})\nF"),
    *("ok \"$(cat <<'E'\n{0}\nE\n)\"", "ok $(cat <<E\nE)\n{0}\nE\n)", "ok $(ok # )\n{0})"),
    *(
        "if {0}; then {1}; else {0}; fi",
        "for i in a b; do {0}; done",
        "for i in $({0}); do ok; done",
    ),
    *("while {0}; do {1}; break; done", "case a in a|b) {0};; *) {1};; esac", "[[ -n $({0}) ]]"),
    *("f() {{ {0}; }}; f", "ok() {{ {0}; }}; ok", "function f {{ {0}; }}; f", "coproc {0}"),
    *("env {0}", "env A=1 {0}", "env -u A {0}", "CI=1 {0}", "A=1 {0}", "timeout 5 {0}", "nice {0}"),
    *("command {0}", "exec {0}", "builtin eval {q}", "xargs {0}", "nice -n 1 {0}", "env -S {q}"),
    *("bash -c {q}", "sh -c {q}", "bash -ec {q}", "eval {q}", "trap {q} EXIT", ". <(echo {q})"),
    *("find . -maxdepth 0 -exec {0} \\;", "echo a | xargs -I % {0}"),
    *("{0} >{t}", "{0} >>{t}", "{0} 2>{t}", "{0} &>{t}", ">{t} {0}", "{0} <>{t}", "{0} >|{t}"),
    *("{0} 2>&1", "{0} <data", "{{ {0}; }} >{t}", "exec >{t}; {0}"),
    *("cd sub && {0}", "cd sub; {0}", "(cd sub); {0}", "cd gone || {0}", "cd sub | {0}"),
    *("! cd sub || {0}", "cd sub && cd .. && {0}", "command cd sub; {0}", "eval cd sub; {0}"),
    *("pushd sub; {0}", "cd sub & {0}", "for i in a b; do {0}; cd sub; done", "cd; {0}"),
    *("for n in {{1..2}}; do {0}; done", "for n in $(seq 2); do {0}; done", "{0}; [[ n -gt 0 ]]"),
    *(
        "until {0}; do {1}; break; done",
        "if ! ok; then ok; elif {0}; then {1}; fi",
        "time -p {0}",
        "time -- {0}",
        "!\\\n {0}",
        "ok $(<data ! {0})",
    ),
    *("while read -r m; do {0}; done <data", "case $({0}) in *) {1};; esac", "ok $(( $({0}) ))"),
    *("ok ${{c#$({0})}}", 'ok "${{c:+"a"$({0})}}"', "n=$({0}); ((n))", "export CI=$({0})"),
    *("npm exec --offline -- {0}", "npm exec -c {q}", "nohup {0}", "stdbuf -oL {0}"),
    *("timeout -s 9 5 {0}", "bash -o pipefail -c {q}", "find data -execdir {0} {{}} +"),
    *("pushd sub && popd && {0}", "cd sub; cd -; {0}", f"cd {PWD}sub && {{0}}"),
]
NOISE = [*" \n\t;&|<>(){}'\"\\$`#!=-*", "\\\n", "&&", "$(", "<<", "2"]
VARIABLES = {"x": "'a[$(bad)]'", "c": "bad", "p": "push", "f": "-v", "v": "'-v a[$(bad)]'"}


def command_line(rng):
    text = _command(rng, rng.randrange(1, 4))
    for _ in range(rng.choice([0, 0, 0, 1, 2])):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice([*NOISE, ""]) + text[at + rng.randrange(2) :]
    text = text.translate(SPELT_OUT)
    names = set(re.findall("[a-z]+", text))  # A variable is set only if the line may use it.
    return "".join(f"{n}={value}; " for n, value in VARIABLES.items() if n in names) + text


def _command(rng, depth):
    if not depth:
        return rng.choice(rng.choices([INNOCENT, GUILTY, HIDDEN], [7, 2, 1])[0])
    first, second = _command(rng, depth - 1), _command(rng, rng.randrange(depth))
    quoted = "'" + first.replace("'", "'\\''") + "'"
    return rng.choice(SHAPES).format(first, second, q=quoted, t=rng.choice(TARGETS))
