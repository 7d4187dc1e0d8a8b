"""The default tunnel's first contact with a fleet."""
import pytest

from cloud.bed import NEW_GCLOUD
from helpers import B, fleet, landed, unreachable

pytestmark = pytest.mark.only("gcloud")


def asked_about(bed):
    return sorted(line.split()[2] for line in bed.gcloud_starts() if line.startswith("compute ssh"))


@pytest.mark.parametrize("login", ["metadata", "os-login", "a job with the plugin"])
def test_twelve_new_vms_take_at_most_sixteen_starts(bed, login):
    vms = fleet(bed, 12)
    bed.world.projects["shop-prod"]["enable-oslogin"] = str(login == "os-login")
    if "job" in login:
        bed.run("iapssh", "init", "--plugin")
        bed.env["CI"] = "true"
    assert landed(bed) == sorted(vm.place for vm in vms)
    assert len(bed.gcloud_starts()) <= 16 and sum(bed.world.writes.values()) == 1
    assert sorted(line.split()[0] for line in bed.known_hosts.open()) == sorted(f"compute.{vm.id}" for vm in vms)


def test_a_vm_that_differs_goes_to_gcloud(bed, need):
    bed.use_gcloud(need(NEW_GCLOUD))
    kinds = {"a-plain": {}, "b-plain": {}, "blocks": {"block-project-ssh-keys": "TRUE"},
             "oslogin": {"enable-oslogin": "TRUE"}, "publishes": {"enable-guest-attributes": "TRUE"},
             "signs": {"enable-oslogin": "TRUE", "enable-oslogin-certificates": "TRUE"}, "windows": {}}
    vms = [bed.world.add_vm("shop-prod", B, name, metadata=kind, windows=name == "windows")
           for name, kind in kinds.items()]
    bed.inventory(vms)
    assert landed(bed, "-f1") == [vm.place for vm in vms]
    assert asked_about(bed) == sorted(set(kinds) - {"b-plain"})


@pytest.mark.parametrize("obstacle", ["published host keys", "no right to list", "keys on each VM"])
def test_where_it_cannot_be_done_each_vm_goes_to_gcloud(bed, obstacle):
    vms = fleet(bed, 3)
    bed.world.projects["shop-prod"]["enable-guest-attributes"] = str(obstacle == "published host keys")
    bed.world.deny({"no right to list": "compute.instances.list",
                    "keys on each VM": "compute.projects.setCommonInstanceMetadata"}.get(obstacle))
    assert landed(bed, "-f1") == sorted(vm.place for vm in vms)
    assert asked_about(bed) == [vm.name for vm in vms] and bed.counts["tunnels"] <= 4


def test_host_keys_are_checked_as_before(bed):
    first, second = fleet(bed, 2)
    bed.enrol()
    bed.write(bed.known_hosts, f"compute.{second.id} {bed.emulator.guest(first).host_key}")
    result = bed.run("ansible", "all", "-f1", "-m", "raw", "-a", "true", status=4)
    assert "web-0 | CHANGED" in result.stdout and "its host key has changed" in result.stdout
    bed.run("iapssh", "close")
    bed.known_hosts.unlink()
    assert unreachable(bed, "-f1", "--ssh-common-args=-oStrictHostKeyChecking=yes").count("is not known") == 2


def test_such_vms_are_opened_ahead(bed):
    fleet(bed, 3)
    bed.run("iapssh", "init", "--plugin")
    bed.playbook("""
        - hosts: all
          gather_facts: false
          tasks:
            - {raw: "true", when: inventory_hostname == 'web-0'}
            - {shell: "until [ $(iapssh status | grep -c ^web) = 3 ]; do sleep 0.2; done", run_once: true,
               delegate_to: localhost, timeout: 90}
        """, "-f1")
    assert asked_about(bed) == ["web-0"]
