"""reuse = no: a connection for every call."""
import pytest

from cloud.bed import ANSIBLE
from helpers import B, run_modules


@pytest.mark.slow
def test_modules(bed, web, tunnel, need):
    need(ANSIBLE["2.20"])
    # A fixed remote_tmp saves the calls that only ask for the home folder.
    bed.ansible_cfg(f"inventory = hosts\ntimeout = 120\nremote_tmp = {bed.vm_home(web)}/tmp", iapssh="reuse = no")
    run_modules(bed, [web], "2.20")
    assert bed.counts["tunnels"] > 30
    assert bed.connections() == []
    if tunnel == "gcloud":
        assert len(bed.gcloud_starts()) == bed.counts["tunnels"]
        for start in bed.gcloud_starts():
            assert f"--project=shop-prod --zone={B} --tunnel-through-iap" in start and "[web-1]" not in start
        assert any(start.startswith("compute scp") for start in bed.gcloud_starts())


@pytest.mark.both
def test_first_contact_user_port_delegation_and_reset(bed, unlike_pair):
    web, db = unlike_pair
    bed.faults.key_delay = 4
    bed.ansible_cfg("inventory = hosts\ntimeout = 60", iapssh="reuse = no")
    bed.playbook(f"""
        - hosts: web-1
          gather_facts: false
          tasks:
            - raw: echo "$USER $VM"
              register: here
              failed_when: here.stdout.strip() != "deploy {web.place}"
            - meta: reset_connection
            - wait_for_connection:
            - raw: echo "$USER $VM"
              delegate_to: db-1
              register: there
              failed_when: there.stdout.strip() != "ada_example_com {db.place}"
        """)
    assert bed.world.writes == {"projects.setCommonInstanceMetadata": 1, "oslogin.import": 1}
