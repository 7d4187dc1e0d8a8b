"""Calls as a person or a program makes them: streams, exit codes, copies, shims and bad input."""
import os
import shlex
import shutil

import pytest

from cloud.bed import PROGRAMS
from helpers import B, C, qualified, refusal


@pytest.mark.both
def test_streams_and_status_are_the_commands(bed, web):
    payload = os.urandom(300_000)
    # One direction at a time: heavy traffic both ways can hang gcloud's tunnel.
    result = bed.run("iapssh", "web-1", "cat > file; cat file; echo oops >&2; exit 7", input=payload, status=7)
    assert (result.stdout, result.stderr) == (payload, b"oops\n")
    assert bed.run("iapssh", "[web-1]", "echo", "--zone=x", "-l", "None", "[a]").stdout == "--zone=x -l None [a]\n"
    assert bed.run("iapssh", "-tt", "web-1", "tty").stdout.startswith("/dev/pts/")
    assert bed.counts["tunnels"] == 1


@pytest.mark.both
def test_a_call_on_an_open_connection_runs_nothing_but_ssh(bed, web):
    bed.where("web-1")
    before = bed.counts["api"], bed.counts["tunnels"]
    bed.run("strace", "-f", "-qq", "-e", "trace=execve,clone,clone3,fork,vfork", "-o", bed.root / "trace",
            "iapssh", "web-1", "true")
    calls = (bed.root / "trace").read_text().splitlines()
    assert len(calls) == 2 and 'execve("/usr/bin/ssh"' in calls[1], calls
    assert (bed.counts["api"], bed.counts["tunnels"]) == before


@pytest.mark.both
def test_copies(bed, web):
    db = bed.world.add_vm("shop-prod", C, "db-1")
    bed.write("-a [1]:b", "one")
    bed.run("iapscp", "--", "./-a [1]:b", "[web-1]:up")
    bed.run("iapssh", "scp", "web-1:up", f"{qualified(db)}:across")
    bed.run("iapssh", "sftp", "-b", "-", f"[{qualified(db)}]", input="get across down\n")
    bed.run("iapscp", "down", "local")
    assert (bed.work / "local").read_text() == (bed.vm_home(db) / "across").read_text() == "one"
    assert bed.counts["tunnels"] == 2


def test_control_commands_never_connect(bed, web):
    assert "no connection is open" in refusal(bed, "-O", "check", "web-1")
    assert bed.counts["tunnel attempts"] == 0 and not bed.gcloud_starts()
    bed.where("-S", "/nonexistent/socket", "-o", "ControlPath=/nonexistent/%h", "-J", "jump.invalid", "web-1")
    assert "Master running" in bed.run("iapssh", "-O", "check", "web-1").stderr
    bed.run("iapssh", "-O", "stop", "web-1")
    assert "no connection is open" in refusal(bed, "-O", "check", "web-1")


@pytest.mark.both
def test_agent_forwarding_is_not_lost_on_a_connection_without_it(bed, web):
    check = 'test -S "$SSH_AUTH_SOCK"'
    bed.run("ssh-agent", "sh", "-c", f"! iapssh web-1 '{check}' && iapssh -A web-1 '{check}'")
    assert bed.counts["tunnels"] == 2


def test_a_vm_named_like_a_subcommand(bed, web):
    status = bed.world.add_vm("shop-prod", B, "status")
    bed.inventory([status])
    assert bed.where("ssh", "status") == status.place


@pytest.mark.parametrize("shim", ["link", "script"])
def test_on_path_under_the_name_ssh(bed, web, shim):
    if shim == "link":
        (bed.bin / "ssh").symlink_to(PROGRAMS / "iapssh")
    else:
        bed.script(bed.bin / "ssh", 'exec iapssh "$@"')
    assert bed.run("ssh", "web-1", "echo $VM").stdout.strip() == web.place
    assert bed.counts["tunnels"] == 1


def test_a_copy_of_itself_as_ssh_does_not_loop(bed, web):
    shutil.copy(PROGRAMS / "iapssh", bed.bin / "ssh")
    assert "is another iapssh" in refusal(bed, "--direct=*", "host", "true", timeout=30)


@pytest.mark.both
def test_dry_run_connects_to_nothing(bed):
    bed.inventory([bed.world.add_vm("shop-prod", B, "web-1")])
    master, call = map(shlex.split, bed.run("iapssh", "--dry-run", "web-1", "echo 'a b'").stdout.splitlines())
    assert "-N" in master
    assert call[0] == "/usr/bin/ssh" and call[-2:] == ["web-1", "echo 'a b'"]
    assert not bed.gcloud_starts() and not bed.counts["proxied"] and not bed.key.exists()


@pytest.mark.both
def test_dry_run_prints_a_command_that_works(bed, web):
    bed.where("web-1")
    printed = bed.run("iapssh", "--dry-run", "web-1", "echo \"$VM\" 'a  b'").stdout
    assert bed.run("sh", "-c", printed).stdout == f"{web.place} a  b\n"


@pytest.mark.only("gcloud")
def test_help_and_version(bed):
    assert bed.run("iapssh", "--version").stdout.startswith("iapssh 0.")
    for program in ("iapssh", "iapscp", "iapsftp"):
        assert "Usage: " + program in bed.run(program, "--help").stdout
    assert "Usage: iapssh" in bed.run("iapssh", status=255).stderr


@pytest.mark.only("gcloud")
@pytest.mark.parametrize("arguments, words", [
    (["-j", "web-1"], "ssh has no option -j"),
    (["--frobnicate", "web-1"], "--frobnicate is not an option"),
    (["--internal-ip", "web-1"], "would bypass IAP"),
    (["--zone=a b", "web-1"], "is not a zone"),
    (["--zone={{zone}}", "web-1"], "has not rendered"),
    (["--project=$(touch x)", "web-1"], "is not a project id"),
    ([f"--zone={B}", f"--zone={C}", "web-1"], f"both {B} and {C}"),
    (["--project=other", f"web-1.{B}.shop-prod"], "its project is in doubt"),
    (["--tunnel=fast", "web-1"], "--tunnel cannot be 'fast'. Use gcloud or native"),
    (["--wait=soon", "web-1"], "--wait cannot be"),
    (["--log-level=loud", "web-1"], "log_level cannot be"),
    (["-p", "70000", "web-1"], "is not a port"),
    (["--", "-oProxyCommand=touch x"], "is not a host"),
    (["$(touch x)"], "is not a host"),
    (["web-1%h"], "is not a host"),
    (["web-1\nHost *"], "'web-1\\x0aHost *' is not a host"),
    (["-l", "-oProxyCommand=touch x", "web-1"], "is not a user name"),
    (["-l", "$(touch x)", "web-1"], "is not a user name"),
    (["-o", "User=\"a'%u\"", "web-1"], "is not a user name"),
    (["-l", "a\nb", "web-1"], "is not a user name"),
])
def test_bad_input_is_named(bed, web, arguments, words):
    assert words in refusal(bed, *arguments, "true")
    assert not bed.gcloud_starts() and not (bed.work / "x").exists()


@pytest.mark.both
def test_awkward_paths_stay_data(bed, web):
    folder = bed.root / "it's \"a\" $(touch x) 100%h `touch x`"
    folder.mkdir()
    for path in (PROGRAMS / "iapssh", bed.key, bed.key.with_suffix(".pub"), bed.token_file):
        shutil.copy(path, folder)
    flags = [f"--ssh-key-file={folder}/{bed.key.name}", f"--access-token-file={folder}/token",
             f"--log-file={folder}/log"]
    bed.key.unlink()
    env = {"HOME": folder, "XDG_RUNTIME_DIR": bed.env["XDG_RUNTIME_DIR"]}
    assert bed.run(folder / "iapssh", *flags, qualified(web), "echo $VM", env=env).stdout.strip() == web.place
    assert f"compute.{web.id} " in (folder / ".ssh/google_compute_known_hosts").read_text()
    bed.write("config", "").write_text(bed.run(folder / "iapssh", "ssh-config", *flags, env=env).stdout)
    assert bed.run("ssh", "-F", "config", "web-1", "echo $VM").stdout.strip() == web.place
    assert not list(bed.root.rglob("x"))
    assert "control character" in refusal(bed, "--dry-run", "--ssh-key-file=/a\nb", qualified(web), "true")


def test_no_gcloud(bed, web):
    bed.configure({"auth/access_token_file": None})
    (bed.bin / "gcloud").unlink()
    for program in ("ssh", "ssh-keygen"):
        (bed.bin / program).symlink_to(f"/usr/bin/{program}")
    message = refusal(bed, qualified(web), "true", env={"PATH": f"{bed.bin}:{PROGRAMS}"})
    assert "gcloud is not on PATH. Install" in message


def test_no_login(bed, web):
    bed.configure({"auth/access_token_file": None, "core/account": None})
    assert "gcloud is not logged in. Run 'gcloud auth login'" in refusal(bed, qualified(web), "true")


def test_unknown_host_gets_the_nearest_names(bed, web):
    assert "wbe-1: nothing states its project. Did you mean web-1?" in refusal(bed, "wbe-1", "true")


@pytest.mark.only("gcloud")
def test_settings_come_from_flag_then_environment_then_file(bed, web):
    def persist(*flags, **env):
        plan = bed.run("iapssh", "--dry-run", *flags, qualified(web), "true", env=env).stdout
        return plan.split("ControlPersist=")[1].split()[0]

    assert persist() == "600"
    assert persist("-o", "ControlPersist=5m") == "300"
    bed.ansible_cfg(iapssh="persist = 11")
    assert persist("-o", "ControlPersist=5m") == "11"
    assert persist(IAPSSH_PERSIST="12") == "12"
    assert persist("--persist", "13", IAPSSH_PERSIST="12") == "13"
    bed.ansible_cfg(iapssh="drect = bastion")
    assert "no setting 'drect'. Did you mean direct?" in refusal(bed, "web-1", "true")


def test_log_file_keeps_stderr_clean(bed, web):
    assert bed.run("iapssh", "--log-level=debug", "--log-file=log", "web-1", "true").stderr == ""
    assert "connecting to web-1" in (bed.work / "log").read_text()
