"""A command under `run` sees and does what it would under `iapssh HOST COMMAND`, whatever the login shell is."""
import json
import shutil
from pathlib import Path

import pytest

SHELLS = ["bash", "dash", "zsh", "busybox", "tcsh", "fish"]
# What is an error to one of the shells must be the same error both ways.
COMMANDS = [
    "cd sub\necho two > second\necho three > third; pwd",
    "pgrep -f no-such-daemon-$VM_ROOT",
    "pgrep -cf 'no such daemon of [a-z]*'",
    r"""printf '%s\n' 'a!b' "c  d" 'e\\f' 'g\'h \" $HOME `echo i` * ~ '#' é""",
    "echo 'one\ntwo'\t# a comment\n\n",
    "cat <<END\n $USER \\\nEND",
    "echo $0 $1; no-such-command",
    "echo a; if (",
    "cat > copy; wc -c < copy",
    "read line; echo $line >&2; cat",
    "env | grep -v '^_=' | sort; umask; ls /proc/self/fd; grep '^Sig[IB]' /proc/self/status",
    "sh -c 'ps -o comm= -s $(ps -o sid= -p $$)' | sort",
    "sh -c '(sleep 0.1; printf late) &'",
    "greet",
    "exit 255",
    "exec sh -c 'kill -KILL $$'",
]
START_UP = {
    ".bashrc": "echo hello; echo oops >&2; greet() { echo $word; }; word=hi; export SHELL=/bin/false",
    ".zshenv": "echo hello; echo oops >&2; greet() { echo $word; }; word=hi",
    ".tcshrc": "echo hello; alias greet echo hi",
    ".config/fish/config.fish": "echo hello; function greet; echo hi; end",
}


def log_in_with(bed, vm, shell):
    guest = bed.emulator.guest(vm)
    guest.shell = shell
    bed.run("iapssh", "open", vm.name)
    return guest.home("ada")


@pytest.mark.parametrize("shell", SHELLS)
def test_both_ways_agree(bed, web, need, shell):
    path = need(Path("/usr/bin", shell))
    if shell == "busybox":
        path = bed.emulator.guest(web).tools / "ash"
        path.symlink_to("/usr/bin/busybox")
    home = log_in_with(bed, web, path)
    for name, text in START_UP.items():
        bed.write(home / name, text + "\n")
    for folder in home.glob(".config/**"):
        folder.chmod(0o777)
    bed.run("iapssh", "web-1", "true")  # fish makes its folders

    def observed(call):
        bed.write(home / "sub/first", "").parent.chmod(0o777)
        result = call()
        files = {str(file): file.read_bytes() for file in [*home.glob("[!.]*"), *home.glob("sub/*")] if file.is_file()}
        for file in files:
            (home / file).unlink()
        shutil.rmtree(home / "sub")
        return result, files

    differences = []
    for command in COMMANDS:
        given = {"input": "first line\nsecond\n"} if "cat" in command else {}

        def plainly():
            result = bed.run("iapssh", "web-1", command, status=None, **given)
            return "exited", result.returncode, result.stdout, result.stderr

        def with_run():
            result = bed.run("iapssh", "run", "--json", "web-1", "--", command, status=None, **given)
            [record] = json.loads(result.stdout)
            return record["outcome"], record["status"], record["stdout"], record["stderr"]

        if (ours := observed(with_run)) != (theirs := observed(plainly)):
            differences.append(f"{command!r}\n  run: {ours}\n  ssh: {theirs}")
    assert not differences, "\n".join(differences)


def test_a_shell_that_cannot_be_served_runs_nothing(bed, web):
    """Like cmd.exe, this one knows no single quotes, and goes on after each "&"."""
    shell = bed.script(bed.root / "vms/cmd", r"""printf '%s\n' "$2" | tr "&'" '\n ' | while read -r name rest; do
        if [ "$name" = touch ]; then touch $rest; else echo "$name is not recognized" >&2; fi; done; exit 1""")
    home = log_in_with(bed, web, shell)
    result = bed.run("iapssh", "run", "web-1", "--", "echo a & touch ran", status=1)
    assert "exec is not recognized" in result.stderr and "web-1 (never connected)" in result.stderr
    assert not list(home.iterdir())
