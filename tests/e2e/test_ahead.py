"""Connections that open ahead of their calls, and last as long as their run."""
import contextlib
import os
import signal
from pathlib import Path

import pytest

from cloud.bed import ANSIBLE, wait_until
from helpers import B, fleet, landed, qualified

# One fork, whose first host does not finish until the test says so.
HELD_UP = "[{hosts: all, gather_facts: false, %s tasks: [raw: 'touch here; until [ -e %s ]; do sleep 0.2; done']}]"


@pytest.fixture
def four(bed):
    vms = fleet(bed, 4)
    bed.enrol()
    bed.run("iapssh", "init", "--plugin")
    return vms


def is_opening_ahead(bed, run):
    """That is done by a copy of a worker, which has left the run."""
    processes = bed.processes()
    for process, title in processes.items():
        with contextlib.suppress(OSError):
            parent = int(Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()[1])
            if "ansible-playbook" in title and process != run.pid and parent not in processes:
                return True
    return False


def start_held_up(bed, first, *arguments, keywords="", version="2.14", **options):
    go = bed.root / "vms/go"
    run = bed.start(ANSIBLE[version] / "ansible-playbook", "-f1", bed.write("play.yml", HELD_UP % (keywords, go)),
                    *arguments, **options)
    wait_until(lambda: (bed.vm_home(first) / "here").exists() or run.poll() is not None)
    wait_until(lambda: not is_opening_ahead(bed, run))
    return run, go.touch


def open_to(bed):
    return sorted(f"{row['project']}/{row['vm']}" for row in bed.connections())


@pytest.mark.both
def test_open_by_hand_serves_later_calls_and_names_each_failure(bed, four):
    four[3].status = "TERMINATED"
    result = bed.run("iapssh", "open", "--wait=0", "web-[!0]", qualified(four[0]), status=1)
    assert result.stdout == "Opened 3 of 4.\n"
    [failure] = result.stderr.splitlines()
    assert "web-3 (shop-prod/" in failure and "the VM is stopped" in failure
    assert len(landed(bed, pattern="all:!web-3", env={"ANSIBLE_HOST_KEY_CHECKING": "no"})) == 3
    assert bed.counts["tunnels"] == 3
    assert "no host matches" in bed.run("iapssh", "open", "db-*", status=1).stderr
    bed.run("iapssh", "open", status=2)


@pytest.mark.both
def test_the_batch_opens_ahead_and_nothing_beyond_it(bed, four, tunnel, version):
    stage = [bed.world.add_vm("shop-stage", vm.zone, vm.name) for vm in four]
    bed.enrol()
    if tunnel == "gcloud":  # which opens ahead only to VMs that it has met
        bed.run("iapssh", "open", *map(qualified, stage))
        bed.run("iapssh", "close")
        bed.counts.clear()
    run, go_on = start_held_up(bed, stage[0], "--limit=!web-1", version=version,
                               keywords="serial: 2, vars: {ansible_gcloud_project: shop-stage},")
    assert open_to(bed) == ["shop-stage/web-0", "shop-stage/web-2"]
    go_on()
    assert bed.finish(run).stderr == "" and bed.counts["tunnel attempts"] == 3


@pytest.mark.parametrize("setting, flag", [("ahead = no", ""), ("", "--ahead=no")])
def test_a_setting_turns_it_off(bed, four, setting, flag):
    bed.ansible_cfg(iapssh=setting)
    bed.run("iapssh", "init", "--plugin")
    start_held_up(bed, four[0], f"--ssh-common-args={flag}")
    assert open_to(bed) == ["shop-prod/web-0"] and bed.counts["instances.get"] == 1


def test_opening_ahead_enrols_nothing_and_leaves_failures_to_the_hosts_own_call(bed, four):
    four[1].metadata["block-project-ssh-keys"] = "TRUE"
    four[2].status = "TERMINATED"
    run, go_on = start_held_up(bed, four[0])
    assert not bed.world.writes
    go_on()
    result = bed.finish(run, status=4)
    assert result.stdout.count("UNREACHABLE") == result.stdout.count("the VM is stopped") == 1
    assert result.stderr.startswith("[WARNING]: iapssh: enrolled the key") and result.stderr.count("iapssh:") == 1
    assert bed.world.writes == {"instances.setMetadata": 1}


@pytest.mark.parametrize("flags", [[], ["--plugin"]], ids=["three lines", "plugin"])
def test_three_hosts_across_a_pause_use_three_tunnels(bed, flags):
    fleet(bed, 3)
    bed.enrol()
    bed.ansible_cfg(iapssh="persist = 3")
    bed.run("iapssh", "init", *flags)
    bed.playbook("[{hosts: all, gather_facts: false, tasks: [raw: 'true', pause: {seconds: 8}, raw: 'true']}]")
    assert bed.counts["tunnels"] == 3
    wait_until(lambda: not bed.processes())
    assert bed.connections() == []


def test_a_killed_run_leaves_nothing(bed, four):
    four[2].ports = {22: "echo"}  # opening this one hangs
    bed.faults.hold_reads = True
    # The command outlives its caller, and OpenSSH would keep the connection for it.
    run = bed.start("ansible", "all", "-f1", "-m", "raw", "-a", "trap '' HUP; touch here; sleep 100",
                    env={"IAPSSH_PERSIST": "2"})
    wait_until(lambda: bed.counts["instances.get"] == 4)
    bed.faults.hold_reads = False
    wait_until(lambda: len(bed.connections()) == 3 and (bed.vm_home(four[0]) / "here").exists())
    os.killpg(run.pid, signal.SIGKILL)
    wait_until(lambda: not bed.processes(), 25)


def test_a_quiet_command_keeps_its_connection_only_while_its_caller_lives(bed):
    [vm] = fleet(bed, 1)
    bed.enrol()
    call = bed.start("iapssh", "--persist=1", vm.name, "sleep 10; touch here; sleep 100")
    wait_until(lambda: (bed.vm_home(vm) / "here").exists())
    assert call.poll() is None and bed.counts["tunnels"] == 1
    call.kill()
    wait_until(lambda: not bed.processes(), 25)


def test_short_memory_opens_nothing_ahead(bed, four):
    meminfo = bed.write("meminfo", "MemTotal: 4000000 kB\nMemAvailable: 900000 kB\n")
    short = ["unshare", "-rm", "sh", "-c", f'mount --bind {meminfo} /proc/meminfo && exec "$@"', "sh"]
    if bed.run(*short, "true", status=None).returncode != 0:
        pytest.skip("this system allows no user namespaces")
    result = bed.run(*short, "iapssh", "open", f"web-0.{B}.shop-prod", status=1)
    assert "too little memory" in result.stderr and not bed.counts["tunnels"]
