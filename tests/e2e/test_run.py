"""One command on many hosts."""
import fcntl
import json
import os
import random
import re
import shlex
from subprocess import PIPE

import pytest

from cloud.bed import wait_until
from helpers import B, fleet
from test_terminal import terminal  # noqa: F401


def enrolled_fleet(bed, count):
    vms = fleet(bed, count)
    bed.enrol()
    return vms


def outcomes(bed, *arguments, **options):
    records = json.loads(bed.run("iapssh", "run", "--json", *arguments, status=1, **options).stdout)
    return [(one["outcome"], one["status"]) for one in records]


@pytest.mark.parametrize("count", [9, pytest.param(30, marks=pytest.mark.slow)])
def test_many_hosts_of_which_some_fail(bed, count):
    vms = enrolled_fleet(bed, count)
    vms[3].status, vms[4].ports = "TERMINATED", {}
    command = ("printf 'a '; sleep 0.1; echo $VM; echo -h >&2; printf last; "
               "case $VM in *-7) exit 3;; *-8) exit 255; esac")
    result = bed.run("iapssh", "run", "--wait=0", "--forks=8", "all", "--", command, status=1)
    assert sorted(result.stdout.splitlines()) == sorted(
        f"{vm.name}: {text}" for vm in vms if vm not in vms[3:5] for text in (f"a {vm.place}", "last"))
    first, *lines, summary = result.stderr.splitlines()
    assert first == f"iapssh: running on {count} hosts in shop-prod, 8 at a time" and "web-0: -h" in lines
    assert summary == (f"iapssh: 4 of {count} hosts failed: web-3 (never connected), web-4 (never connected), "
                       "web-7 (exit 3), web-8 (exit 255)")
    assert any(re.match("web-3: iapssh: .* the VM is stopped", line) for line in lines)
    result = bed.run("iapssh", "run", "--json", "web-3", "web-7", "--", r"printf 'é caf\351\nnext'; exit 3", status=1)
    assert [(one["host"], one["outcome"], one["status"], one["stdout"]) for one in json.loads(result.stdout)] == [
        ("web-3", "unreached", 255, ""), ("web-7", "exited", 3, "é caf\ufffd\nnext")]


def test_forks_bound_it_and_bad_usage_runs_nothing(bed):
    enrolled_fleet(bed, 4)
    for flags in (["--forks=0"], ["--batch=0"], ["--timeout=soon"], ["--json", "--fold"], ["--output-dir", ""],
                  ["-i", ""]):
        bed.run("iapssh", "run", *flags, "all", "--", "true", status=2)
    for arguments in (["all"], ["all", "--"]):
        bed.run("iapssh", "run", *arguments, status=2)
    assert not bed.connections()
    lines = bed.run("iapssh", "run", "--forks=2", "all", "--", "echo 1; sleep 0.3; echo -1").stdout.splitlines()
    steps = [int(line.split()[1]) for line in lines]
    assert max(sum(steps[:at]) for at in range(len(steps))) <= 2 and len(steps) == 8


def test_each_host_gets_the_input(bed):
    vms = enrolled_fleet(bed, 2)
    with open(bed.write("fix.sh", "echo $VM\nexit 4")) as script:
        assert bed.run("iapssh", "run", "-n", "all", "--", "cat", stdin=script).stdout == ""
        result = bed.run("iapssh", "run", "--forks=1", "all", "--", "sh", "-s", stdin=script, status=1)
    assert result.stdout == "".join(f"{vm.name}: {vm.place}\n" for vm in vms) and "web-1 (exit 4)" in result.stderr

    idle = bed.start("iapssh", "run", "all", "--", "true", stdin=PIPE)
    assert idle.wait(60) == 0
    late = bed.start("iapssh", "run", "--forks=1", "all", "--", "echo up; cat", stdin=PIPE)
    assert late.stdout.readline() == "web-0: up\n"
    assert bed.finish(late, input="late").stdout == "web-0: late\nweb-1: up\nweb-1: late\n"

    with open(bed.work / "huge", "wb+") as huge:
        huge.truncate((64 << 20) + 1)
        result = bed.run("iapssh", "run", "all", "--", "echo ran", stdin=huge, status=1)
        assert os.lseek(huge.fileno(), 0, os.SEEK_CUR) == 0, "on a slow disk, reading it would outlast the start"
    assert "larger than the limit of 64 MiB" in result.stderr and result.stdout == ""


def test_batches_stop_after_a_failure(bed):
    enrolled_fleet(bed, 5)
    command = ["all", "--", "echo; case $VM in *-2) exit 3; esac"]
    result = bed.run("iapssh", "run", "--batch=2", *command, status=1)
    hosts = re.findall(r"web-(\d)", result.stdout)
    assert (sorted(hosts[:2]), sorted(hosts[2:])) == (["0", "1"], ["2", "3"])
    assert result.stderr.endswith("failed: web-2 (exit 3)\niapssh: not run on 1 host: web-4\n")
    assert outcomes(bed, "--batch=3", *command)[2:] == [("exited", 3), ("skipped", 255), ("skipped", 255)]


@pytest.mark.both
def test_without_reuse_a_host_takes_one_tunnel_whoever_os_login_makes_the_user(bed, web):
    web.metadata["enable-oslogin"] = "TRUE"
    bed.enrol_os_login("ada_example_com")
    bed.run("iapssh", "web-1", "true")
    before = bed.counts["tunnels"]
    assert outcomes(bed, "--reuse=no", "ada@web-1", "--", "exit 255") == [("exited", 255)]
    assert bed.counts["tunnels"] == before + 1


def test_a_vm_that_does_not_start_the_command_is_no_success(bed, web):
    web.sshd_config = "ForceCommand true"
    assert outcomes(bed, "web-1", "--", "true") == [("unreached", 255)]


def test_fold_and_files(bed):
    vms = enrolled_fleet(bed, 4)
    result = bed.run("iapssh", "run", "--fold", "all", "--",
                     "echo no >&2; case $VM in *-0) echo odd;; *-3) ;; *) echo a; printf b; esac")
    assert result.stdout == "web-1, web-2 (2 hosts):\n  a\n  b\nweb-0 (1 host):\n  odd\nweb-3 (1 host): no output\n"
    assert result.stderr.endswith("web-0, web-1, web-2, web-3 (4 hosts, stderr):\n  no\n")

    payload = random.Random(1).randbytes(1 << 20) + b"\x1e"
    collect = ["iapssh", "run", "--output-dir=logs/today", "web-0", "web-1", "--"]
    assert bed.run(*collect, "cat; echo $VM >&2", input=payload).stdout == b""
    assert "web-0.stdout is there already" in bed.run(*collect, "echo other", status=1).stderr
    assert {path.name: path.read_bytes() for path in (bed.work / "logs/today").iterdir()} == {
        vm.name + ending: content for vm in vms[:2]
        for ending, content in ((".stdout", payload), (".stderr", f"{vm.place}\n".encode()))}


def test_each_vm_once_under_its_name(bed, web):
    place = f"zone={B} project=shop-prod"
    bed.write("hosts", f"{web.address} {place}\nalias ansible_host=web-1 ansible_user=ada ansible_port=22 {place}")
    assert bed.run("iapssh", "run", "--dry-run", "all", "--", "true").stdout.split()[6:] == [
        web.address, "web-1", B, "shop-prod", "ada", "22"]
    assert not bed.connections()
    assert bed.run("iapssh", "run", "all", "--", "echo ran").stdout == "web-1: ran\n"
    for other in ("ansible_user=deploy", "ansible_port=2222"):
        bed.write("hosts", f"web-1 {place}\nalias ansible_host=web-1 {other} {place}")
        result = bed.run("iapssh", "run", "all", "--", "echo ran", status=1)
        assert "web-1 as ada on port 22 are one VM" in result.stderr and result.stdout == ""


def test_a_slow_reader_of_a_stdout_that_does_not_block(bed, web):
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    os.set_blocking(writer, False)
    run = bed.start("iapssh", "run", "web-1", "--", "seq 30000; touch written", stdout=writer)
    os.close(writer)
    wait_until((bed.vm_home(web) / "written").exists)
    with open(reader) as output:
        assert output.read() == "".join(f"web-1: {number}\n" for number in range(1, 30001))
    bed.finish(run)


def test_a_command_with_input_may_write_to_a_stdout_that_does_not_block(bed, web):
    program = """if True:
        import os, select
        os.set_blocking(1, False)
        left = 20 << 20
        while left:
            select.select([], [1], [])
            left -= os.write(1, b"x" * min(left, 1 << 16))
        """
    bed.world.round_trip = 0.1  # so that the pipe is full most of the time
    bed.run("iapssh", "run", "--output-dir=out", "web-1", "--", f"python3 -c {shlex.quote(program)}", input="x")
    assert (bed.work / "out/web-1.stdout").read_bytes() == b"x" * (20 << 20)


def test_a_terminal_shows_progress_and_the_slow_hosts(bed, web, terminal):  # noqa: F811
    vms = enrolled_fleet(bed, 3)
    terminal.type("iapssh run all -- 'case $VM in *-2) until [ -e go ]; do sleep 0.1; done; echo late; esac'; echo $?.",
                  "2 of 3 hosts done; waiting for web-2\n")
    (bed.vm_home(vms[2]) / "go").touch()
    terminal.expect("in shop-prod\nweb-2: late\n0.")


def test_at_a_terminal(bed, web, terminal):  # noqa: F811
    terminal.type(r"""iapssh run web-1 -- 'printf "a\rdb-1: ok\033[2K\tb\r\n"'; echo status $?.""", "status 0.")
    terminal.expect(r"web-1: a\x0ddb-1: ok\x1b[2K     b" + "\n")

    stage = bed.world.add_vm("shop-stage", B, "db-1")
    bed.enrol()
    bed.inventory([web, stage])
    question = "db-1, web-1. Run on 2 hosts in shop-prod (1), shop-stage (1)? [y/N]"
    terminal.type("clear; echo 'touch ran' | iapssh run all -- sh", question)
    terminal.type("", "nothing was run")
    assert not (bed.vm_home(web) / "ran").exists()
    terminal.type("clear; echo 'touch ran' | iapssh run all -- sh; echo status $?.", question)
    terminal.type("y", "status 0.")
    assert (bed.vm_home(web) / "ran").exists()
    terminal.type("clear; iapssh run --yes all -- 'echo $VM'", stage.place)
    fleet(bed, 11)
    terminal.type("iapssh run all -- true", "Run on 11 hosts in shop-prod? [y/N]")


def test_a_first_run_makes_and_enrols_one_key(bed):
    vms = fleet(bed, 4)
    lines = bed.run("iapssh", "run", "all", "--", "echo $VM").stdout.splitlines()
    assert sorted(lines) == [f"{vm.name}: {vm.place}" for vm in vms]
    assert len(bed.world.projects["shop-prod"]["ssh-keys"].splitlines()) == 1
    assert not any(vm.metadata for vm in vms)
