"""Each failure has its own message, and what passes is waited for."""
import re

import pytest

from cloud.bed import ACCOUNT, wait_until
from helpers import B, expire_login, qualified, refusal, unreachable


def connect_then(change):
    def prepare(bed, vm):
        bed.where(qualified(vm))
        bed.run("iapssh", "close")
        change(bed, vm)

    return prepare


FAILURES = {
    "missing": (lambda bed, vm: bed.world.vms.clear(), "the VM does not exist"),
    "stopped": (lambda bed, vm: setattr(vm, "status", "TERMINATED"), "is stopped (TERMINATED). Run 'gcloud compute"),
    "firewall": (lambda bed, vm: vm.ports.clear(), "cannot reach port 22 (4003). Allow tcp:22 from 35.235.240.0/20"),
    "tunnel iam": (lambda bed, vm: bed.world.deny("iap.tunnelInstances.accessViaIAP"),
                   f"{ACCOUNT} may not tunnel to it (4033). Grant iap.tunnelInstances.accessViaIAP"),
    "api iam": (lambda bed, vm: bed.world.deny("compute.projects.get"),
                f"{ACCOUNT} lacks the permission compute.projects.get"),
    "expired login": (expire_login, f"the login of {ACCOUNT} has expired or was revoked. Run 'gcloud auth login'"),
    "revoked token": (lambda bed, vm: bed.world.tokens.clear(), f"the login of {ACCOUNT} has expired or was revoked"),
    "key refused": (connect_then(lambda bed, vm: setattr(vm, "refuses_keys", True)),
                    f"the VM refused the key for user ada (account {ACCOUNT})"),
    "host key": (connect_then(lambda bed, vm: bed.emulator.guest(vm).new_host_key()),
                 "its host key has changed. If you know why, run: ssh-keygen -R compute.4"),
}


@pytest.mark.parametrize("prepare, words", FAILURES.values(), ids=FAILURES)
def test_failure_is_unreachable_with_its_own_message(bed, web, prepare, words):
    prepare(bed, web)
    output = unreachable(bed, env={"IAPSSH_WAIT": "0"})
    assert f"iapssh: web-1 (shop-prod/{B}): " in output and words in output
    assert "Traceback" not in output and "NumPy" not in output and output.count("\\n") == 0


@pytest.mark.only("gcloud")
@pytest.mark.parametrize("options", [[], ["-N"], pytest.param(["-fN", "-L15432:db:5432"], marks=pytest.mark.slow)])
def test_a_shell_or_a_tunnel_to_a_stopped_vm_says_so(bed, web, options):
    web.status = "TERMINATED"
    said = bed.run("iapssh", "--wait=0", *options, qualified(web), status=255).stderr
    assert "is stopped (TERMINATED)" in said and "Traceback" not in said


def test_host_key_checking_keeps_its_meaning(bed, web):
    assert "host key is not known" in refusal(bed, "-oStrictHostKeyChecking=yes", qualified(web), "true")
    bed.write(bed.known_hosts, f"compute.{web.id} {bed.emulator.guest(web).host_key}")
    bed.emulator.guest(web).new_host_key()
    assert bed.where("-oStrictHostKeyChecking=no", qualified(web)) == web.place
    assert "host key has changed" in refusal(bed, qualified(web), "true")


@pytest.mark.both
def test_a_booting_vm_is_retried(bed, web):
    web.refusals = [4033, 4047, 4003]
    assert bed.where("--wait=5m", qualified(web)) == web.place
    assert bed.counts["tunnel attempts"] == 4


def test_slow_grants_are_retried(bed, web):
    grants = {"compute.instances.list": "instances.list", "compute.instances.get": "instances.get",
              "iap.tunnelInstances.accessViaIAP": "4033"}
    bed.world.deny(*grants)
    call = bed.start("iapssh", "--log-level=info", "-oConnectTimeout=300", "web-1.c.shop-prod.internal", "echo $VM")
    for permission, sign in grants.items():
        assert any("trying again" in line and sign in line for line in call.stderr)
        del bed.world.denied[permission]
    assert bed.finish(call).stdout.strip() == web.place


def test_retrying_ends_with_wait(bed, web):
    web.refusals = [4047] * 1000
    assert "IAP does not know the VM yet" in refusal(bed, "--wait=3", qualified(web), "true")
    assert 1 <= bed.counts["tunnel attempts"] <= 6


@pytest.mark.both
def test_a_missing_vm_is_not_retried(bed, web):
    assert "the VM does not exist" in refusal(bed, "--wait=1h", f"gone.{B}.shop-prod", "true")
    assert bed.counts["instances.get"] == 1
    assert "the VM does not exist" in refusal(bed, "proxy", "--wait=1h", f"gone.{B}.shop-prod", "22")
    assert bed.counts["tunnel attempts"] == 1


def test_a_command_that_started_is_not_run_again(bed, web):
    bed.run("iapssh", qualified(web), "echo >> runs; kill -9 $PPID", status=255)
    assert (bed.vm_home(web) / "runs").read_text() == "\n"


@pytest.mark.slow
def test_one_deadline_when_google_stops_answering(bed, web):
    other = bed.world.add_vm("shop-prod", B, "web-2")
    bed.where(qualified(web))
    bed.run("iapssh", "close")
    bed.faults.silent = True
    # Known and new VMs, a look-up, calls that queue behind these, and a stream.
    calls = [bed.start("iapssh", "--wait=2", host, "true")
             for host in [qualified(web), qualified(other), "web-3.c.shop-prod.internal"] * 2]
    calls.append(bed.start("iapssh", "proxy", "--ssh", "--wait=2", qualified(web), "22"))
    for call in calls:
        assert re.search(r"no answer .*for 32 s|cannot reach", bed.finish(call, status=255).stderr)
    wait_until(lambda: not bed.processes())
