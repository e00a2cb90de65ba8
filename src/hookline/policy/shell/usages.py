"""Lists the options of the programs that people write denies for, in the notation of `getopt`.

An option is listed if it has several names or takes a value. The most dangerous come first.
"""

_OWNERS = "-R|--recursive -f|--silent|--quiet -v|--verbose -c|--changes --reference="
_TARGET = "-t|--target-directory= -T|--no-target-directory -v|--verbose -i|--interactive"
_PATHSPEC = "-q|--quiet -p|--patch --pathspec-from-file="
_MERGING = "-m|--merge --ours --theirs --conflict= --overlay --no-overlay --progress --no-progress"
_KUBECTL = "-n|--namespace= --context= --kubeconfig= --cluster= --user= --as= -s|--server="
_DOCKER_RUN = "--privileged -v|--volume= --network|--net= -u|--user= -e|--env= -p|--publish="
_NPM = "-g|--global -f|--force --prefix|-C= -w|--workspace= --registry= --loglevel= --tag="

OPTIONS = {
    "rm": "-r|-R|--recursive -f|--force --no-preserve-root -d|--dir -v|--verbose",
    "rmdir": "-p|--parents -v|--verbose",
    **dict.fromkeys(("chmod", "chown", "chgrp"), _OWNERS),
    "cp": f"-r|-R|--recursive -f|--force -a|--archive {_TARGET} -n|--no-clobber -u|--update -p -d "
    "--preserve --no-preserve= -P|--no-dereference -L|--dereference -H -s|--symbolic-link "
    "-l|--link --parents -b|--backup -S|--suffix= --reflink --sparse= -x|--one-file-system",
    "mv": f"-f|--force {_TARGET} -n|--no-clobber -u|--update -b|--backup -S|--suffix=",
    "ln": f"-s|--symbolic -f|--force {_TARGET} -n|--no-dereference -r|--relative -S|--suffix=",
    "install": f"-m|--mode= -o|--owner= -g|--group= {_TARGET} -d|--directory -S|--suffix=",
    "rsync": "--delete -a|--archive -r|--recursive -v|--verbose -z|--compress -n|--dry-run "
    "-e|--rsh= --exclude= --include= -f|--filter= --exclude-from= --files-from=",
    "mkdir": "-p|--parents -m|--mode= -v|--verbose",
    "touch": "-a -m -c|--no-create -h|--no-dereference -d|--date= -t= -r|--reference= --time=",
    "tee": "-a|--append -i|--ignore-interrupts",
    "truncate": "-s|--size= -c|--no-create -r|--reference=",
    "shred": "-u|--remove -f|--force -z|--zero -n|--iterations= -s|--size= -v|--verbose",
    "unlink": "",
    "tar": "-x|--extract|--get -C|--directory= -f|--file= -P|--absolute-names --remove-files",
    "unzip": "-d= -o",
    "crontab": "-r -u=",
    "curl": "-X|--request= -k|--insecure -d|--data= -T|--upload-file= -F|--form= -o|--output= "
    "-H|--header= -u|--user= -s|--silent -S|--show-error -L|--location -f|--fail",
    "git push": "-f|--force -d|--delete --force-with-lease --mirror --all|--branches --tags "
    "--no-verify --prune -u|--set-upstream -n|--dry-run -q|--quiet -v|--verbose "
    "-o|--push-option= --repo= --receive-pack|--exec=",
    "git reset": f"--hard --soft --mixed --merge --keep {_PATHSPEC}",
    "git clean": "-f|--force -d -x -X -n|--dry-run -q|--quiet -i|--interactive -e|--exclude=",
    "git branch": "-D -d|--delete -f|--force -M -m|--move -r|--remotes -a|--all -q|--quiet",
    "git tag": "-d|--delete -f|--force -a|--annotate -m|--message= -F|--file=",
    "git commit": "-n|--no-verify --amend -a|--all -m|--message= -F|--file= -C|--reuse-message= "
    "--author= --date= -s|--signoff -q|--quiet",
    "git add": "-f|--force -A|--all -u|--update -v|--verbose",
    "git rebase": "-i|--interactive -f|--force-rebase --onto= -x|--exec= --root",
    "git merge": "--no-verify --no-ff --squash -m|--message= -s|--strategy= -X|--strategy-option=",
    "git config": "--global --system --local --unset -f|--file=",
    "git checkout": f"-f|--force -b= -B= --orphan= -t|--track --no-track -d|--detach {_PATHSPEC} "
    f"{_MERGING}",
    "git switch": "-f|--force|--discard-changes -c|--create= -C|--force-create= -d|--detach",
    "git restore": f"-s|--source= -S|--staged -W|--worktree {_PATHSPEC} {_MERGING}",
    "git stash": "-u|--include-untracked -a|--all -k|--keep-index --no-keep-index -S|--staged "
    f"-m|--message= --index --stat --name-only --oneline {_PATHSPEC}",
    "git rm": "-r -f|--force --cached -n|--dry-run -q|--quiet --pathspec-from-file=",
    "git mv": "-f|--force -k -n|--dry-run -v|--verbose",
    "docker rm": "-f|--force -v|--volumes",
    "docker rmi": "-f|--force",
    "docker run": f"{_DOCKER_RUN} --name= -w|--workdir= -d|--detach -i|--interactive -t|--tty",
    **{f"docker {kind} prune": "-a|--all -f|--force --filter=" for kind in ("system", "image")},
    **{f"docker {kind}": "-f|--force -a|--all" for kind in ("volume rm", "volume prune")},
    "docker compose down": "-v|--volumes --rmi= -t|--timeout=",
    "kubectl delete": f"--all -A|--all-namespaces --force -f|--filename= -l|--selector= {_KUBECTL}",
    "kubectl apply": f"-f|--filename= -k|--kustomize= --force --prune {_KUBECTL}",
    **{f"npm {verb}": _NPM for verb in ("install", "i", "uninstall", "publish", "unpublish")},
    **{
        f"terraform {verb}": "-auto-approve|--auto-approve -destroy|--destroy -target|--target= "
        "-var|--var= -var-file|--var-file= -input -lock -no-color -refresh -parallelism="
        for verb in ("apply", "destroy")
    },
}

GLOBAL_OPTIONS = {
    "git": "-C= -c= --git-dir= --work-tree= --namespace= --config-env= --attr-source=",
    "docker": "-H|--host= -c|--context= --config= -l|--log-level=",
    "docker compose": "-f|--file= -p|--project-name= --profile= --env-file= --project-directory=",
    "kubectl": _KUBECTL,
    "helm": "-n|--namespace= --kube-context= --kubeconfig=",
    "npm": _NPM,
    "pnpm": "-C|--dir= -F|--filter=",
    "yarn": "--cwd=",
    "cargo": "-C= -Z= --config= --color=",
    "terraform": "-chdir=",
    "aws": "--profile= --region= --output= --endpoint-url= --query=",
    "gcloud": "--project= --account= --configuration=",
    "gh": "-R|--repo=",
    "systemctl": "-H|--host= -M|--machine=",
    **dict.fromkeys(("apt", "apt-get"), "-o|--option= -c|--config-file= -t|--target-release="),
    **dict.fromkeys(("pip", "pip3"), "--python= --log= --proxy= --cache-dir="),
}
"""The options that may stand between a program and its subcommand."""
