"""A Login is asked for once, and again only when it fails."""
import pytest

from cloud.bed import ACCOUNT, NEW_GCLOUD, wait_until
from helpers import fleet, landed, qualified, refusal


def close(bed):
    bed.run("iapssh", "close")
    (bed.root / "gcloud.log").unlink(missing_ok=True)
    bed.counts.clear()


@pytest.mark.both
def test_a_second_run_costs_one_gcloud_for_each_tunnel(bed, tunnel):
    vms = fleet(bed, 4)
    bed.enrol()
    assert landed(bed) == sorted(vm.place for vm in vms)
    close(bed)
    assert landed(bed) == sorted(vm.place for vm in vms)
    assert [start.split()[1] for start in bed.gcloud_starts()] == ["start-iap-tunnel"] * 4 * (tunnel == "gcloud")
    assert not bed.counts["api"]


@pytest.mark.both
@pytest.mark.parametrize("checking", ["accept-new", "no"])
def test_a_recreated_vm_is_met_anew(bed, web, checking):
    call = f"-oStrictHostKeyChecking={checking}", qualified(web), "echo $USER | tee -a runs"
    assert bed.run("iapssh", *call).stdout == "ada\n"
    close(bed)
    web.id += 1000
    web.metadata["enable-oslogin"] = "TRUE"
    bed.emulator.guest(web).new_host_key()
    bed.enrol_os_login("ada_example_com")
    result = bed.run("iapssh", *call)
    assert (result.stdout, result.stderr) == ("ada_example_com\n", "")
    assert (bed.vm_home(web, "ada_example_com") / "runs").read_text() == "ada_example_com\n"
    assert f"compute.{web.id} " in bed.known_hosts.read_text() and bed.counts["tunnels"] == 2


def test_a_key_that_was_removed_is_enrolled_again(bed, web):
    bed.where(qualified(web))
    close(bed)
    del bed.world.projects["shop-prod"]["ssh-keys"]
    assert bed.where("--wait=0", qualified(web)) == web.place
    assert bed.world.writes == {"projects.setCommonInstanceMetadata": 1}


@pytest.mark.both
def test_a_changed_host_key_on_the_same_vm_is_asked_about_once(bed, web):
    bed.where(qualified(web))
    close(bed)
    bed.emulator.guest(web).new_host_key()
    assert "its host key has changed" in refusal(bed, "--wait=1h", qualified(web), "true")
    assert (bed.counts["instances.get"], bed.counts["tunnels"]) == (1, 2)


@pytest.mark.only("gcloud")
def test_ssh_flags_reach_the_master(bed, web):
    web.ports = {2222: "ssh"}
    assert bed.where("--ssh-flag=-p 2222", "--ssh-flag=-oCompression=yes", qualified(web)) == web.place
    assert "Compression=yes" in bed.processes()[bed.masters()[0]]


@pytest.mark.both
@pytest.mark.parametrize("federated", [False, True])
def test_os_login_certificates(bed, web, need, federated):
    bed.use_gcloud(need(NEW_GCLOUD))
    web.metadata["enable-oslogin"] = "TRUE"
    if federated:
        bed.log_in_federated()
    else:
        web.metadata["enable-oslogin-certificates"] = "TRUE"
    user = "pat" if federated else ACCOUNT.replace("@", "_").replace(".", "_")
    for signed in (1, 0):
        assert bed.run("iapssh", qualified(web), "echo $USER").stdout.strip() == user
        assert bed.counts["oslogin.sign"] == signed
        assert bed.world.writes == ({"oslogin.provision": 1} if signed else {})
        close(bed)
        wait_until(lambda: not bed.masters())
