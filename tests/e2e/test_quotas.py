"""Quotas that run out, and zones that are down."""
import time

import pytest

from cloud.bed import wait_until
from helpers import B, C, US, adhoc_argv, fleet, places, planned, qualified, refusal


def test_a_quota_is_waited_out_and_become_stays_alive(bed):
    vms = fleet(bed, 5)
    bed.enrol()
    bed.world.quotas.compute_reads, bed.world.quotas.seconds = 4, 3600
    run = bed.start(*adhoc_argv("-b", "-T2"), env={"IAPSSH_WAIT": "0"})
    wait_until(lambda: bed.counts["throttled"])
    time.sleep(6)  # longer than become waits for a silent ssh
    bed.world.quotas.compute_reads = 1000
    assert len(places(bed.finish(run))) == len(vms)


def test_a_throttled_read_never_weakens_host_key_checking(bed, web):
    web.metadata["enable-guest-attributes"] = "TRUE"
    bed.emulator.guest(web).host_key = bed.emulator.guest(bed.world.add_vm("shop-prod", B, "other")).host_key
    bed.world.quotas.guest_attributes = 0
    call = bed.start("iapssh", "--log-level=info", "--wait=5m", qualified(web), "true")
    assert any("trying again: a quota is used up" in line for line in call.stderr)
    bed.world.quotas.guest_attributes = 1000
    assert "its host key has changed" in bed.finish(call, status=255).stderr


@pytest.mark.only("gcloud")
def test_a_fleet_reads_os_logins_profile_once(bed):
    fleet(bed, 4, **{"enable-oslogin": "TRUE"})
    bed.enrol_os_login("ada_example_com")
    bed.world.quotas.oslogin_reads, bed.world.quotas.seconds = 1, 3600
    bed.run("iapssh", "open", "all")
    assert not bed.counts["throttled"] and len(bed.connections()) == 4


def test_a_zone_that_is_down_stops_only_its_own_look_ups(bed):
    up, _ = bed.world.add_vm("shop-prod", C, "web-1"), bed.world.add_vm("shop-prod", US, "db-1")
    bed.ansible_cfg(defaults="")
    bed.configure({"core/project": "shop-prod"})
    bed.faults.zones_down = {US}
    assert planned(bed, "--wait=1m", "web-1") == up.place
    assert "which Google cannot reach" in refusal(bed, "--wait=0", "db-1", "true")
    assert "this lacks the VMs of" in bed.run("iapssh", "ls").stderr
    bed.faults.zones_down = set()
    assert planned(bed, "db-1") == f"shop-prod/{US}/db-1"
