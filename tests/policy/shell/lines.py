"""Generates command lines. None holds an absolute path, so none can leave its temporary folder."""

HERE, HOME = "\ue000", "\ue001"  # Stand for ./ and ~/ until no mutation can split them.

INNOCENT = ["ok", "ok", "ok a", "ok 'a b'", 'ok "a;b"', "git status", "echo hi", "cat data", "true"]
INNOCENT += [
    "ok $((n+1))",
    "[ $n -eq 1 ]",
    "[[ $n -lt m ]]",
    "((n++))",
    "n=$((n * 2))",
    "git rm -r a",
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
]
NOISE = [*" \n\t;&|<>(){}'\"\\$`#!=-*", "\\\n", "&&", "$(", "<<", "2"]
SETUP = "x='a[$(bad)]'; c=bad; p=push; f=-v; v='-v a[$(bad)]'; "


def command_line(rng):
    text = _command(rng, rng.randrange(1, 4))
    for _ in range(rng.choice([0, 0, 0, 1, 2])):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice([*NOISE, ""]) + text[at + rng.randrange(2) :]
    return SETUP + text.replace(HERE, "./").replace(HOME, "~/")


def _command(rng, depth):
    if not depth:
        return rng.choice(rng.choices([INNOCENT, GUILTY, HIDDEN], [7, 2, 1])[0])
    first, second = _command(rng, depth - 1), _command(rng, rng.randrange(depth))
    quoted = "'" + first.replace("'", "'\\''") + "'"
    return rng.choice(SHAPES).format(first, second, q=quoted, t=rng.choice(TARGETS))
