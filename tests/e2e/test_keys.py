"""The keys of jobs do not pile up, and `keys --remove` passes for no more than it is."""
import pytest

from cloud.bed import ACCOUNT
from cloud.world import Profile
from helpers import B, fleet, landed, qualified

native = pytest.mark.only("native")


def job(bed, vm):
    """On a machine of its own, which has no terminal and sets no variable."""
    (folder := bed.root / f"job{len(list(bed.root.glob('job*')))}").mkdir(0o700)
    bed.run("iapssh", "--persist=1", qualified(vm), "true", env={"HOME": folder, "XDG_RUNTIME_DIR": folder})


def lasting(metadata):
    return [line for line in metadata.get("ssh-keys", "").splitlines() if "expireOn" not in line]


@pytest.mark.both
def test_with_grants_on_the_vm_alone_jobs_leave_one_lasting_key(bed):
    [vm] = fleet(bed, 1)
    bed.world.deny("compute.projects.setCommonInstanceMetadata")
    job(bed, vm)
    job(bed, vm)
    [line] = lasting(vm.metadata)
    assert len(line.split()) == 3 and "iapssh-job" in line and bed.world.writes == {"instances.setMetadata": 2}


@pytest.mark.only("gcloud")
def test_a_jobs_key_that_goes_to_the_project_after_all_lasts_there(bed):
    [vm] = fleet(bed, 1, **{"ssh-keys": "ada:ssh-rsa A iapssh-job-1"})
    job(bed, vm)
    assert len(lasting(bed.world.projects["shop-prod"])) == 1


@pytest.mark.both
def test_under_os_login_a_job_writes_once(bed):
    vms = fleet(bed, 3, **{"enable-oslogin": "TRUE"})
    assert landed(bed, env={"CI": "true"}) == sorted(vm.place for vm in vms)
    assert bed.world.writes == {"oslogin.import": 1} and all(bed.world.profiles[ACCOUNT].keys.values())


@native
def test_old_keys_leave_the_vms_that_read_their_projects(bed):
    reads, blocks = fleet(bed, 2)
    newest, older = "ci:ssh-rsa A iapssh-job 2021-01-01T00:00:00Z", "ci:ssh-rsa B iapssh-job-1500000000"
    project = bed.world.projects["shop-prod"]
    project["ssh-keys"] = f"{newest}\n{older}"
    reads.metadata["ssh-keys"] = older
    blocks.metadata.update({"ssh-keys": older, "block-project-ssh-keys": "1"})
    assert "authorized_keys" not in bed.run("iapssh", "keys", "--remove-old", "--yes").stderr
    assert (project["ssh-keys"], reads.metadata, blocks.metadata["ssh-keys"]) == (newest, {}, older)
    bed.run("iapssh", "keys", "--remove-old", "--yes")


@native
def test_remove_says_what_it_did_not_do(bed):
    fleet(bed, 1)
    mine, project = bed.make_key(), bed.world.projects["shop-prod"]
    project.update({"ssh-keys": f"bob:{mine}", "sshKeys": "bob:ssh-rsa A x\nbob:ssh-rsa B y"})

    def remove(*arguments, status=1):
        return bed.run("iapssh", "keys", "--remove", *arguments, status=status).stderr

    assert "--remove needs a user" in remove("--yes", "web-0", status=2)
    for missing in ("wbe-0", f"gone.{B}.shop-prod"):
        assert "nothing was removed, because a host was not found" in remove("bob", "--yes", "web-0", missing)
    assert not bed.world.writes
    assert "2 other keys still log in as bob" in remove("bob", "--yes", status=0) and "ssh-keys" not in project
    again = remove("bob", "--yes")
    assert "2 other keys still log in as bob" in again and "nothing was removed" in again
    bed.world.profiles[ACCOUNT] = Profile(["ada_x"], {mine: None})
    bed.faults.keeps_deleted_keys = True
    said = remove("ada_x", "--yes")
    assert "OS Login still has the key" in said and "Removed" not in said
