"""How long connections and their processes live."""
import os
import time
import subprocess
import re
import signal

import pytest

from cloud.bed import wait_until
from helpers import B, adhoc_argv, qualified


@pytest.mark.slow
def test_a_silent_tunnel_ends_and_a_quiet_task_survives(bed, web):
    dead = bed.world.add_vm("shop-prod", B, "web-2")
    calls = [bed.start("iapssh", qualified(vm), f"echo started; {rest}")
             for vm, rest in ((web, "until [ -e go ]; do sleep 1; done; sleep 15; echo done"), (dead, "sleep 70"))]
    for call in calls:
        assert call.stdout.readline() == "started\n"
    dead.frozen = True
    assert "web-2 (shop-prod/" in bed.finish(calls[1], status=255, timeout=60).stderr
    (bed.vm_home(web) / "go").touch()
    assert bed.finish(calls[0]).stdout == "done\n"
    assert bed.counts["tunnels"] == 2
    wait_until(lambda: not any("web-2" in title for title in bed.processes().values()))


def test_a_master_that_vanishes_as_a_call_arrives_costs_a_reconnect(bed, web):
    bed.where("web-1")
    bed.env["SOCKET"] = bed.connections()[0]["socket"]
    # This ssh runs after iapssh has seen the master alive.
    bed.script(bed.bin / "ssh", '/usr/bin/ssh -F none -S "$SOCKET" -O exit vm; sleep 0.2; exec /usr/bin/ssh "$@"')
    assert bed.where("web-1") == web.place
    assert bed.counts["tunnels"] == 2


def test_ctrl_c_leaves_other_runs_alone(bed, web):
    first = bed.start(*adhoc_argv("-a", "touch first; sleep 600"))
    wait_until((bed.vm_home(web) / "first").exists)
    second = bed.start(*adhoc_argv("-a", "touch second; until [ -e go ]; do sleep 0.2; done; echo finished"))
    wait_until((bed.vm_home(web) / "second").exists)
    os.killpg(first.pid, signal.SIGINT)
    assert bed.finish(first, status=None).returncode != 0
    (bed.vm_home(web) / "go").touch()
    assert "finished" in bed.finish(second).stdout
    assert bed.counts["tunnels"] == 1


def test_nothing_outlives_persist_or_holds_the_callers_descriptors(bed, web):
    readable, writable = os.pipe()
    # run() returns only when stdout and stderr are closed.
    bed.run("iapssh", "-v", "--persist=8", "web-1", "true", pass_fds=[writable])
    os.close(writable)
    assert os.read(readable, 1) == b""
    os.close(readable)
    assert bed.masters()
    wait_until(lambda: not bed.connections())  # asking does not keep it open
    wait_until(lambda: not bed.processes())


def test_ctrl_c_while_connecting_leaves_nothing(bed, web):
    bed.faults.hold_reads = True
    call = bed.start("iapssh", "web-1", "true")
    wait_until(lambda: bed.counts["instances.get"])
    os.killpg(call.pid, signal.SIGINT)
    bed.finish(call, status=-signal.SIGINT)
    wait_until(lambda: not bed.processes())


def state_files(bed):
    return sorted(str(path.relative_to(bed.state)) for path in bed.state.rglob("*") if not path.is_dir())


def test_the_first_call_after_idle_minutes_sweeps_and_works(bed, web):
    keep = bed.write(bed.home / "notes/keep", "mine")
    bed.where("web-1")
    bed.where("-p22", "-i", bed.key, "web-1")
    bed.run("iapssh", "close")
    bed.faults.hold_reads = True
    killed = bed.start("iapssh", "--enrol=yes", "-l", "bob", "web-1", "true")
    wait_until(lambda: bed.counts["instances.get"] > 1)
    killed.kill()
    bed.faults.hold_reads = False
    wait_until(lambda: not bed.processes())
    assert any(name.startswith("locks/") for name in state_files(bed))

    for path in bed.state.rglob("*"):
        os.utime(path, (0, path.lstat().st_mtime - 601), follow_symlinks=False)
    assert bed.where("web-1") == web.place
    left = [name.split("/")[0] for name in state_files(bed) if name.startswith(("c/", "locks/", "scratch/"))]
    assert left == ["c"] * 2
    assert keep.read_text() == "mine" and bed.key.exists()


def test_a_master_writes_nothing_as_it_works(bed, web):
    def sizes():
        return {name: (bed.state / name).stat().st_size for name in state_files(bed) if ".callers/" not in name}

    bed.where("-vvv", "web-1")
    before = sizes()
    for _ in range(20):
        bed.where("web-1")
    [master] = bed.masters()
    assert sizes() == before and os.readlink(f"/proc/{master}/fd/2") == "/dev/null"
    wait_until(lambda: not list(bed.state.glob("holds/*.callers/*")))


@pytest.mark.both
def test_close_ends_a_connection_whose_upload_has_stalled(bed, web):
    with open("/dev/zero") as zeros:
        call = bed.start("iapssh", "web-1", "head -c 1000000 >/dev/null; echo started; cat >/dev/null", stdin=zeros)
    assert call.stdout.readline() == "started\n"
    [proxy] = [number for number, title in bed.processes().items() if re.match(r"\S*/iapssh proxy", title)]
    os.kill(proxy, signal.SIGSTOP)  # nothing takes what the master sends
    time.sleep(1)
    assert "Closed" in bed.run("iapssh", "close").stdout and not bed.connections()
    assert "'iapssh close' has ended" in bed.finish(call, status=255).stderr
    wait_until(lambda: not bed.masters())


def test_time_in_which_the_machine_slept_is_no_silence(bed, web):
    call = bed.start("iapssh", "-oServerAliveInterval=1", "-oServerAliveCountMax=3", "web-1", "echo started; read x",
                     stdin=subprocess.PIPE)
    assert call.stdout.readline() == "started\n"
    for number, pause in ((signal.SIGSTOP, 5), (signal.SIGCONT, 1)):
        for process in bed.processes():
            os.kill(process, number)
        time.sleep(pause)
    assert bed.finish(call, input="\n").stderr == ""


def test_a_master_whose_starter_is_killed_is_listed_and_closed(bed, web):
    # This ssh has logged in and left for the background by the time that its starter dies.
    shim = bed.script(bed.bin / "ssh", '/usr/bin/ssh "$@"; case "$*" in *-N*) kill -9 $PPID; esac')
    bed.run("iapssh", "web-1", "true", status=-signal.SIGKILL)
    shim.unlink()
    assert [connection["vm"] for connection in bed.connections()] == ["web-1"] and len(bed.masters()) == 1
    for record in bed.state.glob("c/*.login"):
        record.unlink()
    assert [connection["vm"] for connection in bed.connections()] == ["?"]
    bed.run("iapssh", "close")
    wait_until(lambda: not bed.processes())


def test_a_state_folder_that_fills_up_is_named_and_hides_no_master(bed, web):
    bed.where("web-1")
    outcomes = set()
    for limit in (0, 100, 200, 2000):
        bed.run("iapssh", "close")
        wait_until(lambda: not bed.masters())
        # As on a full disk, writes to files fail beyond some size.
        result = bed.run("sh", "-c", f"trap '' XFSZ; exec prlimit --fsize={limit} iapssh web-1 true", status=None)
        assert result.returncode == 0 or f"cannot write {bed.state}/" in result.stderr, result.stderr
        assert len(bed.masters()) == len(bed.connections()) == (result.returncode == 0)
        outcomes.add(result.returncode)
    assert outcomes == {0, 255}


@pytest.mark.parametrize("loss, words", [("reboot", "the VM or its tunnel ended the connection"),
                                         ("silence", "nothing has come from the VM for 5 s"),
                                         ("close", "'iapssh close' has ended the connection")])
def test_a_command_that_loses_its_link_is_told_why(bed, web, loss, words):
    call = bed.start("iapssh", "-oServerAliveInterval=2", "-oServerAliveCountMax=2", "web-1", "echo started; sleep 99")
    assert call.stdout.readline() == "started\n"
    if loss == "reboot":
        (bed.emulator.guest(web).folder / "reboot").touch()
    elif loss == "silence":
        web.frozen = True
    else:
        bed.run("iapssh", "close")
    assert words in bed.finish(call, status=255).stderr
