"""Many forks, no key yet, and a key that is slow to arrive."""
import pytest

from helpers import B, adhoc_argv, fleet, landed, places, qualified


@pytest.fixture
def count(request):
    return 20 if request.config.getoption("--slow") else 4


def first_contact(bed, vms, delay=20, version="2.14"):
    """The first task uses become, under Ansible's default timeout."""
    bed.faults.key_delay = delay
    bed.script(bed.bin / "ssh-keygen", f'echo >> {bed.root}/keygens; exec /usr/bin/ssh-keygen "$@"')
    assert landed(bed, "-b", "-f20", version=version, timeout=900) == sorted(vm.place for vm in vms)
    assert (bed.root / "keygens").read_text() == "\n"
    assert sorted(path.name for path in bed.key.parent.iterdir()) == [
        "google_compute_engine", "google_compute_engine.pub", "google_compute_known_hosts"]


def test_project_metadata_with_guest_attributes(bed, count):
    vms = fleet(bed, count)
    bed.world.projects["shop-prod"]["enable-guest-attributes"] = "TRUE"
    bed.write(bed.known_hosts, "# mine\ncompute.1 ssh-ed25519 AAAA")
    first_contact(bed, vms)
    assert bed.world.writes == {"projects.setCommonInstanceMetadata": 1}
    assert bed.counts["instances.getGuestAttributes"] >= count
    expected = [f"compute.{vm.id} {' '.join(bed.emulator.guest(vm).host_key.split()[:2])}" for vm in vms]
    assert sorted(bed.known_hosts.read_text().splitlines()) == ["# mine", "compute.1 ssh-ed25519 AAAA", *expected]


def test_os_login_with_a_409(bed, count, version):
    vms = fleet(bed, count, **{"enable-oslogin": "TRUE"})
    bed.faults.write_conflicts = 1
    first_contact(bed, vms, version=version)
    assert bed.world.writes == {"oslogin.import": 1} and bed.counts["conflicts"] == 1


def test_blocked_project_keys(bed, count):
    vms = fleet(bed, count, **{"block-project-ssh-keys": "TRUE"})
    first_contact(bed, vms)
    assert bed.world.writes == {"instances.setMetadata": count}
    assert all(len(vm.metadata["ssh-keys"].splitlines()) == 1 for vm in vms)


def test_a_412(bed):
    vms = fleet(bed, 3)
    bed.faults.write_conflicts = 2
    first_contact(bed, vms, delay=2)
    assert bed.counts["conflicts"] == 2 and bed.world.writes == {"projects.setCommonInstanceMetadata": 1}


def test_an_expiring_key_is_written_once(bed):
    vms = fleet(bed, 3)
    result = bed.run(*adhoc_argv("--ssh-common-args=--ssh-key-expire-after=1h"))
    assert len(places(result)) == len(vms)
    assert bed.world.writes == {"projects.setCommonInstanceMetadata": 1}
    assert '"expireOn"' in bed.world.projects["shop-prod"]["ssh-keys"]


def test_a_key_that_was_removed_is_enrolled_again(bed, web):
    other = bed.world.add_vm("shop-prod", B, "web-2")
    bed.where(qualified(web))
    del bed.world.projects["shop-prod"]["ssh-keys"]
    assert bed.where(qualified(other)) == other.place


def test_half_a_key_pair_is_never_overwritten(bed, web):
    private = bed.key.read_text()
    bed.key.with_suffix(".pub").unlink()
    assert bed.where("web-1") == web.place and bed.key.read_text() == private
    bed.run("iapssh", "close")
    bed.key.unlink()
    assert "has no private key beside it" in bed.run("iapssh", "web-1", "true", status=255).stderr
    assert not bed.key.exists() and not bed.world.writes
