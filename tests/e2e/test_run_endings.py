"""What ends a command under `run`, what does not, and what the summary then says."""
import json
import os
import shutil
import signal
from subprocess import PIPE

import pytest

from cloud.bed import processes_with, wait_until
from helpers import fleet

# The pause is for whatever would kill it.
WAIT_FOR_GO = "until [ -e go ]; do sleep 0.1; done; sleep 1"


def on_vms(bed):
    return str(processes_with(f"VM_ROOT={bed.root}/"))


def started(bed, *arguments, hosts=1, **options):
    """A run whose commands have each printed a line."""
    run = bed.start("iapssh", "run", *arguments, **options)
    for _ in range(hosts):
        assert run.stdout.readline()
    return run


def timed_out(bed, command, *flags, **options):
    """The record of web-1."""
    bed.run("iapssh", "open", "web-1")
    run = bed.start("iapssh", "run", "--json", "--timeout=2", *flags, "web-1", "--", command, **options)
    assert run.wait(60) == 1
    [record] = json.loads(run.stdout.read())
    assert record["outcome"] == "timed-out"
    return record, run.stderr.read()


@pytest.mark.both
@pytest.mark.parametrize("reuse", ["yes", "no"])
@pytest.mark.parametrize("unread", [pytest.param(0, marks=pytest.mark.slow), 8 << 20])
def test_it_streams_and_ctrl_c_ends_the_commands(bed, web, reuse, unread):
    with open(bed.write("input", "x" * unread) if unread else os.devnull) as given:
        run = started(bed, f"--reuse={reuse}", "all", "--", "timeout 999 sh -c 'echo up; sleep 987'; :", stdin=given)
    os.killpg(run.pid, signal.SIGINT)
    assert bed.finish(run, status=-signal.SIGINT).stderr.endswith("failed: web-1 (interrupted)\n")
    assert "sleep 987" not in on_vms(bed)
    wait_until(lambda: reuse == "yes" or not bed.processes(), 20)


@pytest.mark.parametrize("cause, command", [
    ("timeout", "cat > new && mv new live"),
    ("timeout", """sh -c 'trap "" TERM; cat > new && mv new live'; :"""),
    (signal.SIGTERM, "cat | cat > new; mv new live"),
    (signal.SIGHUP, "cat > new && mv new live"),
    ("too much", "cat > new && mv new live")])
def test_a_command_that_is_ended_never_sees_its_input_end(bed, web, cause, command):
    bed.run("iapssh", "open", "web-1")
    run = bed.start("iapssh", "run", *["--timeout=3"] * (cause == "timeout"), "web-1", "--", command, stdin=PIPE)
    new = bed.vm_home(web) / "new"
    wait_until(new.exists)
    print("half", file=run.stdin, flush=True)
    if cause != "timeout":
        wait_until(new.read_text)
        print(end="x" * (64 << 20), file=run.stdin, flush=True) if cause == "too much" else run.send_signal(cause)
    assert run.wait(100) == (1 if isinstance(cause, str) else -cause)
    wait_until(lambda: "cat" not in on_vms(bed))
    assert [path.name for path in new.parent.iterdir()] == ["new"]
    assert run.stderr.read().endswith("(timed out)\n" if cause == "timeout" else "(interrupted)\n")


@pytest.mark.parametrize("reuse", ["yes", "no"])
def test_a_command_outlives_its_link_and_exit_255_is_not_that(bed, reuse):
    vms = fleet(bed, 3)
    bed.enrol()
    vms[1].status = "TERMINATED"
    command = f"case $VM in *-2) exit 255; esac; ps -o ppid= -p $(ps -o sid= -p $$); {WAIT_FOR_GO}; touch finished"
    run = bed.start("iapssh", "run", f"--reuse={reuse}", "--wait=0", "all", "--", command)
    os.kill(int(run.stdout.readline().split()[1]), signal.SIGKILL)  # the sshd of that connection
    assert bed.finish(run, status=1).stderr.endswith(
        "web-0 (link lost, may have run), web-1 (never connected), web-2 (exit 255)\n")
    (bed.vm_home(vms[0]) / "go").touch()
    wait_until((bed.vm_home(vms[0]) / "finished").exists, 20)


@pytest.mark.only("gcloud")
def test_a_command_outlives_close(bed, web):
    run = started(bed, "web-1", "--", f"echo up; {WAIT_FOR_GO}; touch finished")
    bed.run("iapssh", "close")
    assert "link lost, may have run" in bed.finish(run, status=1).stderr
    (bed.vm_home(web) / "go").touch()
    wait_until((bed.vm_home(web) / "finished").exists, 20)


def test_a_timeout_is_the_commands_whatever_the_reader_does(bed):
    vms = fleet(bed, 3)
    bed.enrol()
    bed.run("iapssh", "open", "web-0", "web-1")
    vms[2].ports = {}
    command = "seq 30000; case $VM in *-1) trap 'touch ended; exit' TERM; sleep 987 & wait; esac"
    run = bed.start("iapssh", "run", "--timeout=3", "--wait=1h", "all", "--", command)
    wait_until((bed.vm_home(vms[1]) / "ended").exists, 30)
    result = bed.finish(run, status=1)
    for host in ("web-0", "web-1"):
        assert [line for line in result.stdout.splitlines() if line.startswith(host)] == [
            f"{host}: {number}" for number in range(1, 30001)]
    assert result.stderr.endswith("2 of 3 hosts failed: web-1 (timed out), web-2 (never connected)\n")
    assert "sleep 987" not in on_vms(bed)


def test_a_reader_that_goes_ends_the_commands(bed, web):
    run = started(bed, "web-1", "--", "sleep 987 & while echo more; do sleep 0.1; done")
    run.stdout.close()
    assert run.wait(60) == -signal.SIGPIPE and "sleep 987" not in on_vms(bed)


@pytest.mark.parametrize("command", [
    "trap '' TERM; sleep 987", pytest.param("setsid sleep 987; :", marks=pytest.mark.slow)])
def test_what_cannot_be_ended_is_said_to_run_on(bed, web, command):
    record, said = timed_out(bed, command)
    assert "web-1 (timed out, may still run)" in said and record["may_still_run"] and "sleep 987" in on_vms(bed)


@pytest.mark.skipif(os.getuid() != 0, reason="it takes root to give the VM a second user")
@pytest.mark.parametrize("asks_password", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_what_runs_under_sudo(bed, web, asks_password):
    """This sudo turns into another unprivileged user, whom the login cannot signal."""
    tools, other = bed.emulator.guest(web).tools, 65533
    shutil.copy("/usr/bin/setpriv", tools)
    os.chown(tools / "setpriv", other, bed.emulator.guest(web).folder.stat().st_gid)
    (tools / "setpriv").chmod(0o4550)
    bed.script(tools / "sudo", f"""if [ "$1" = -n ]; then shift; {"exit 1" if asks_password else ":"}; fi
                                   exec setpriv --reuid={other} "$@" """)
    record, said = timed_out(bed, "exec sudo sh -c 'id -u; sleep 987; :'")
    assert record["stdout"] == f"{other}\n"
    assert ("may still run" in said) == ("sleep 987" in on_vms(bed)) == asks_password


@pytest.mark.parametrize("form", ["--fold", "--json"])
def test_ctrl_c_gives_what_has_come(bed, form):
    vms = fleet(bed, 5)
    bed.enrol()
    vms[3].frozen = True
    command = "echo so far; case $VM in *-2) touch up; sleep 987; esac"
    run = bed.start("iapssh", "run", form, "--batch=2", "all", "--", command)
    wait_until((bed.vm_home(vms[2]) / "up").exists)
    os.killpg(run.pid, signal.SIGINT)
    result = bed.finish(run, status=-signal.SIGINT)
    assert result.stderr.splitlines()[1:] == ["iapssh: finished on 2 hosts: web-0, web-1",
                                              "iapssh: 1 of 5 hosts failed: web-2 (interrupted)",
                                              "iapssh: not run on 2 hosts: web-3, web-4"]
    if form == "--fold":
        assert result.stdout == "web-0, web-1, web-2 (3 hosts):\n  so far\n"
    else:
        assert [(one["outcome"], one["stdout"]) for one in json.loads(result.stdout)] == (
            [("exited", "so far\n")] * 2 + [("interrupted", "so far\n")] + [("skipped", "")] * 2)


def test_ctrl_c_again_waits_no_longer_for_a_frozen_host(bed, web):
    run = started(bed, "web-1", "--", "echo up; sleep 987")
    web.frozen = True
    wait_until(lambda: run.send_signal(signal.SIGINT) or run.poll() is not None)
    assert bed.finish(run, status=-signal.SIGINT).stderr.endswith("web-1 (interrupted, may still run)\n")
