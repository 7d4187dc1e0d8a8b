"""iapssh reads what the guest agent, gcloud and a current OpenSSH do as they mean it."""
import pytest

from cloud.bed import NEW_OPENSSH
from helpers import C, fleet, refusal


@pytest.mark.parametrize("delay", [4, pytest.param(30, marks=pytest.mark.slow)])
def test_waiting_for_a_key_earns_no_ban_from_a_current_sshd(bed, need, delay):
    [vm] = fleet(bed, 1)
    vm.openssh, vm.local_users["ada"], bed.faults.key_delay = need(NEW_OPENSSH), bed.own_key()[1], delay
    assert bed.where("web-0") == vm.place
    guest = bed.emulator.guest(vm)
    assert guest.times_logged("[preauth]") and not guest.times_logged("activating ipv4 penalty")


def test_a_current_ssh_gets_its_tag_and_lists_its_keys(bed, web, need):
    (bed.bin / "ssh").symlink_to(need(NEW_OPENSSH) / "bin/ssh")
    bed.write(bed.home / ".ssh/config", f"Match tagged own\n  IdentityFile {bed.root}/own\n")
    web.local_users["ops"] = bed.own_key()[1]
    assert bed.where("--enrol=no", "--wait=0", "-P", "own", "ops@web-1") == web.place
    assert f"{bed.root}/own" in bed.run("iapssh", "-Z", "-P", "own", "web-1").stdout


@pytest.mark.parametrize("switch, write", [
    ("enable-oslogin", "oslogin.import"),
    pytest.param("block-project-ssh-keys", "instances.setMetadata", marks=pytest.mark.slow)])
def test_a_switch_is_read_as_the_guest_agent_reads_it(bed, switch, write):
    [vm] = fleet(bed, 1, **{switch: "1"})
    assert bed.where("web-0") == vm.place and bed.world.writes == {write: 1}


def test_forbidden_guest_attributes_are_a_denial(bed, web):
    web.metadata["enable-guest-attributes"] = "TRUE"
    bed.faults.guest_attributes_forbidden = True
    assert bed.where("web-1") == web.place and bed.counts["instances.getGuestAttributes"] == 1


def test_a_zone_that_only_warns_is_down(bed):
    bed.world.add_vm("shop-prod", C, "web-1")
    bed.faults.zones_down, bed.faults.lists_unreachables = {C}, False
    assert f"lacks {C}, which Google cannot reach" in refusal(bed, "--wait=0", "--project=shop-prod", "web-1", "true")
