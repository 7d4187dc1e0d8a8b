"""Many calls at once, and what killed processes leave behind."""
import os
import random
import signal
import socket
import subprocess
import time

import pytest

from cloud.bed import wait_until
from helpers import B, adhoc_argv, places, qualified


@pytest.mark.both
def test_ten_calls_open_one_tunnel(bed, web):
    calls = [bed.start("iapssh", "web-1", "sleep 1; echo $VM") for _ in range(10)]
    assert [bed.finish(call).stdout.strip() for call in calls] == [web.place] * 10
    assert bed.counts["tunnels"] == 1


def test_thirty_calls_beyond_max_sessions_each_run_once(bed, web):
    hold = "echo {} >> started; until [ -e go ]; do sleep 1; done"
    calls = [bed.start("iapssh", "-oConnectTimeout=10", "web-1", hold.format(number)) for number in range(30)]
    started = bed.vm_home(web) / "started"
    wait_until(lambda: started.exists() and len(started.read_text().split()) >= 30
               or any(call.poll() is not None for call in calls), 300)
    (bed.vm_home(web) / "go").touch()
    for call in calls:
        bed.finish(call)
    assert sorted(map(int, started.read_text().split())) == list(range(30))
    assert bed.emulator.guest(web).times_logged("Accepted publickey") == 21


def start_until_dropped(bed, vm, *arguments, **options):
    """Starts iapssh, and holds the one place of "MaxStartups 1" until sshd has dropped it."""
    with socket.create_connection(("127.0.0.1", bed.emulator.ssh_port(vm))) as never_logs_in:
        assert never_logs_in.recv(100).startswith(b"SSH-")
        call = bed.start("iapssh", *arguments, **options)
        wait_until(lambda: bed.emulator.guest(vm).times_logged("past MaxStartups"))
    return call


def test_a_call_that_sshd_drops_beyond_max_startups_runs_once(bed, web):
    web.sshd_config = "MaxSessions 1\nMaxStartups 1"
    first = bed.start("iapssh", "web-1", "echo ready; sleep 600")
    assert first.stdout.readline() == "ready\n"
    call = start_until_dropped(bed, web, "--wait=0", "web-1", "tee -a runs", stdin=subprocess.PIPE)
    assert bed.finish(call, input="once\n").stdout == "once\n"
    assert (bed.vm_home(web) / "runs").read_text() == "once\n"


def test_a_first_call_outlasts_max_startups(bed, web):
    web.sshd_config = "MaxStartups 1"
    call = start_until_dropped(bed, web, "--wait=5m", "web-1", "echo $VM")
    assert bed.finish(call).stdout.strip() == web.place


@pytest.mark.only("gcloud")
def test_only_a_few_gclouds_start_at_once(bed, web):
    most = max(4, min(16, 2 * os.cpu_count()))
    bed.use_gcloud(bed.script("held", f'until [ -e {bed.work}/go ]; do sleep 0.2; done; exec {bed.gcloud} "$@"'))
    calls = [bed.start("iapssh", f"--account=user-{number}@example.com", qualified(web), "echo $VM")
             for number in range(most + 2)]
    wait_until(lambda: len(bed.gcloud_starts()) >= most)
    time.sleep(1)
    assert len(bed.gcloud_starts()) == most
    (bed.work / "go").touch()
    assert {bed.finish(call).stdout.strip() for call in calls} == {web.place}


@pytest.mark.slow
def test_a_hundred_forks(bed, tunnel):
    # A hundred gcloud connections take minutes of CPU. A quarter of them already queue for longer than any timeout.
    count = int(os.environ.get("BED_FLEET", 25)) if tunnel == "gcloud" else 100
    vms = [bed.world.add_vm("shop-prod", B, f"web-{number}") for number in range(count)]
    hosts = [vms[number % count] for number in range(100)]
    bed.write("hosts", "".join(f"host-{number} ansible_host={vm.name} zone={B} project=shop-prod\n"
                               for number, vm in enumerate(hosts)))
    bed.enrol()
    bed.log_in()
    bed.where("--persist=20m", "web-0")
    assert places(bed.run(*adhoc_argv("-b", "-f100"), timeout=800)) == sorted(vm.place for vm in hosts)
    # A token, and a tunnel for each VM.
    assert len(bed.gcloud_starts()) <= (count + 1 if tunnel == "gcloud" else 1)


def test_a_process_killed_with_its_locks_blocks_nobody(bed, web):
    bed.faults.hold_reads = True
    first = bed.start("iapssh", "web-1", "true")
    wait_until(lambda: bed.counts["instances.get"])
    second = bed.start("iapssh", "web-1", "echo $VM")
    first.kill()
    bed.faults.hold_reads = False
    assert bed.finish(second).stdout.strip() == web.place


def test_a_stale_socket_and_damaged_caches_heal(bed, web):
    bed.where("web-1")
    [master] = bed.masters()
    os.kill(master, signal.SIGKILL)
    wait_until(lambda: master not in bed.processes())
    assert bed.where("web-1") == web.place

    generator = random.Random(3)
    for damage in (lambda data: data.replace(b"shop-prod", b"shop-test").replace(b'"ada"', b'"eve"'),
                   lambda data: data[:len(data) // 2], lambda data: generator.randbytes(len(data)),
                   lambda data: b"9" + data[1:]):
        for path in [*bed.state.glob("caches/*/*"), *bed.state.glob("keys/*"), *bed.state.glob("logins/*"),
                     *bed.state.glob("c/*.login")]:
            path.write_bytes(damage(path.read_bytes()))
        assert bed.where("--persist=5", "web-1") == web.place


def test_state_is_private_and_checked(bed, web):
    bed.log_in()
    bed.where("web-1")
    for folder, _, names in os.walk(bed.state):
        assert os.stat(folder).st_mode & 0o077 == 0, folder
        assert not [name for name in names if not os.path.islink(f"{folder}/{name}")
                    and os.stat(f"{folder}/{name}").st_mode & 0o077]
    bed.state.chmod(0o750)
    assert "is not a folder that only you can enter" in bed.run("iapssh", qualified(web), "true", status=255).stderr
    bed.state.chmod(0o700)
    bed.state.rename(bed.root / "moved")
    bed.state.symlink_to(bed.root / "moved")
    assert "is not a folder that only you can enter" in bed.run("iapssh", qualified(web), "true", status=255).stderr
