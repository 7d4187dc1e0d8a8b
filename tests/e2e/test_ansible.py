"""Real playbooks through the three executables."""
import pytest

from cloud.bed import THREE_LINES, wait_until
from helpers import B, C, US, gcp_compute, landed, places, run_modules


@pytest.mark.all_pairs
@pytest.mark.both
def test_modules_run_in_several_zones_on_one_connection_each(bed, version, tunnel):
    vms = [bed.world.add_vm("shop-prod", B, "web-1"), bed.world.add_vm("shop-prod", US, "db-1")]
    bed.inventory(vms)
    bed.enrol()
    run_modules(bed, vms, version)
    assert bed.counts["tunnels"] == 2
    assert len(bed.gcloud_starts()) == (3 if tunnel == "gcloud" else 0)  # a token and two tunnels


@pytest.mark.both
@pytest.mark.all_pairs
def test_user_port_key_delegation_and_reset(bed, unlike_pair, version):
    web, db = unlike_pair
    bed.enrol("deploy")
    bed.enrol_os_login("other", "ada_example_com")
    bed.playbook(f"""
        - hosts: web-1
          gather_facts: false
          tasks:
            - wait_for_connection:
            - raw: echo "$USER $VM $SSH_CONNECTION"
              register: before
              failed_when: not before.stdout.startswith("deploy {web.place} ")
            - raw: echo "$USER $VM"
              delegate_to: db-1
              register: there
              failed_when: there.stdout.strip() != "ada_example_com {db.place}"
            - meta: reset_connection
            - raw: echo "$USER $VM $SSH_CONNECTION"
              register: after
              failed_when: after.stdout == before.stdout
        """, version=version)
    # Every connection that was reset has really ended.
    wait_until(lambda: len(bed.masters()) == 2, 30)
    assert sorted(connection["vm"] for connection in bed.connections()) == ["db-1", "web-1"]
    assert not bed.world.writes


@pytest.mark.both
@pytest.mark.all_pairs
def test_private_key_file_is_offered_but_never_enrolled(bed, web, version):
    bed.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "my key")
    theirs = (bed.work / "my key.pub").read_text().strip()
    # The VM honours only this key, so the login proves that it was offered.
    web.metadata["ssh-keys"] = "ada:" + theirs
    bed.world.note_key("projects/shop-prod", bed.key.with_suffix(".pub").read_text())
    bed.faults.key_delay = 3600
    assert landed(bed, "--private-key", "my key", version=version) == [web.place]
    assert not bed.world.writes


def test_reset_with_flags_from_play_variables(bed, version):
    prod, stage = (bed.world.add_vm(project, B, "web-1") for project in ("shop-prod", "shop-stage"))
    bed.enrol()
    bed.inventory([prod])
    result = bed.playbook("""
        - hosts: all
          gather_facts: false
          vars:
            wanted: shop-stage
            ansible_ssh_common_args: --project={{ wanted }} --zone={{ zone }}
          tasks:
            - raw: echo at:$VM
            - meta: reset_connection
        """, "-v", version=version)
    assert set(places(result)) == {stage.place}
    assert bed.connections() == []


@pytest.mark.both
def test_gcp_compute_inventory_needs_no_zone_and_no_compose(bed, version):
    vms = [bed.world.add_vm("shop-prod", B, "web-1", public_address="203.0.113.7"),
           bed.world.add_vm("shop-stage", US, "web-1")]
    bed.enrol()
    inventory = gcp_compute(bed, ["shop-prod", "shop-stage"], "vars_prefix: gcp_")
    assert landed(bed, "-i", inventory, version=version) == sorted(vm.place for vm in vms)


@pytest.mark.both
@pytest.mark.all_pairs
def test_the_old_scripts_set_up(bed, version):
    vm = bed.world.add_vm("shop-prod", C, "web-1")
    bed.enrol()
    executables = THREE_LINES if version == "2.20" else THREE_LINES.replace("sftp_executable = iapsftp\n", "")
    bed.write("ansible.cfg", f"[defaults]\ninventory = vms.gcp.yml\n{executables}"
                             "pipelining = True\nssh_args = None\nscp_if_ssh = True\n")
    gcp_compute(bed, ["shop-prod"], "compose: {ansible_host: name}")
    assert landed(bed, version=version) == [vm.place]
    bed.write("group_vars/all.yml", """
        ansible_ssh_args: --tunnel-through-iap --zone={{ zone }} --no-user-output-enabled --quiet
        ansible_scp_extra_args: --tunnel-through-iap --zone={{ zone }} --quiet
        """)
    result = bed.playbook("""
        - hosts: all
          gather_facts: false
          tasks:
            - copy: {content: hello, dest: ~/file}
            - fetch: {src: ~/file, dest: fetched, flat: true}
            - meta: reset_connection
        """, version=version)
    assert "transfer mechanism failed" not in result.stderr
    assert (bed.work / "fetched").read_text() == "hello"
    assert bed.counts["tunnels"] == 1 and bed.connections() == []


@pytest.mark.slow
def test_reboot(bed, web):
    guest = bed.emulator.guest(web)
    bed.playbook(f"""
        - hosts: all
          gather_facts: false
          tasks:
            - reboot:
                search_paths: [{guest.tools}]
                boot_time_command: cat {guest.folder}/boot_id
                reboot_timeout: 120
            - ping:
        """)
    assert bed.counts["reboots"] == 1 and bed.counts["tunnels"] >= 2


@pytest.mark.parametrize("tool", ["scp", "sftp"])
def test_iapssh_as_a_transfer_executable_is_named(bed, web, tool):
    result = bed.run("ansible", "all", "-m", "copy", "-a", "content=x dest=~/x", status=None,
                     env={f"ANSIBLE_{tool.upper()}_EXECUTABLE": "iapssh", "ANSIBLE_SSH_TRANSFER_METHOD": tool})
    assert result.returncode != 0 and f"Set {tool}_executable = iap{tool}" in result.stdout
