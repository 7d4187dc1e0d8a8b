"""The keys of jobs do not pile up, and `keys --remove` passes for no more than it is."""
import json

from cloud.bed import ACCOUNT
from cloud.world import Profile
from helpers import B, fleet, landed
from key_lines import job, some_key


def lasting(metadata):
    return [line for line in metadata.get("ssh-keys", "").splitlines() if "expireOn" not in line]


def test_with_grants_on_the_vm_alone_jobs_leave_one_lasting_key(bed):
    [vm] = fleet(bed, 1)
    bed.world.deny("compute.projects.setCommonInstanceMetadata")
    job(bed, "web-0")
    job(bed, "web-0")
    [line] = lasting(vm.metadata)
    assert len(line.split()) == 3 and "iapssh-job" in line and bed.world.writes == {"instances.setMetadata": 2}


def test_a_lasting_line_that_the_agent_rejects_does_not_let_a_jobs_key_expire(bed):
    [vm] = fleet(bed, 1)
    key, vm.local_users["deploy"] = bed.own_key()
    bed.world.projects["shop-prod"]["ssh-keys"] = f"deploy:{some_key('cut')[:-8]} bob"
    job(bed, "deploy@web-0")
    bed.world.hours_ahead = 7
    assert bed.where("--enrol=no", "--wait=0", "-i", key, "deploy@web-0") == vm.place


def test_every_jobs_key_is_listed_and_goes_only_by_its_fingerprint(bed):
    fleet(bed, 1)
    project = bed.world.projects["shop-prod"]
    for _ in range(3):
        job(bed, "deploy@web-0")
    jobs = project["ssh-keys"]
    bed.enrol("deploy")
    bed.run("iapssh", "env", "add", "stage", "--project=shop-stage", cwd=bed.home)
    for name, inventory in (("here", []), ("named", ["-i", "hosts"]), ("other", ["-i", bed.write("other", "")])):
        bed.run("iapssh", "env", "add", name, *inventory)
    assert "'iapssh keys' lists" in bed.run("iapssh", "keys", "--remove", "nobody", status=1).stderr
    listed = bed.run("iapssh", "keys", "--json")
    keys = json.loads(listed.stdout)
    assert [key["key"] for key in keys] == ["job", "job", "job", "yours"]
    assert keys[3]["fingerprint"] == bed.run("ssh-keygen", "-lf", bed.key).stdout.split()[1]
    assert "Looked in shop-prod." in listed.stderr and "give --env: stage, other." in listed.stderr
    bed.run("iapssh", "keys", "--remove", "deploy", "--yes")
    assert project["ssh-keys"] == jobs
    said = bed.run("iapssh", "keys", "--remove-old", "--yes").stderr
    assert (said.count("less than a day old"), said.count("has not expired")) == (1, 2)
    bed.run("iapssh", "keys", "--remove", keys[1]["fingerprint"], "--yes")
    assert project["ssh-keys"].splitlines() == jobs.splitlines()[::2]


def test_removing_the_last_of_a_vms_old_keys_lets_nobody_in(bed):
    [vm] = fleet(bed, 1, sshKeys="ada:" + bed.make_key())
    bed.world.projects["shop-prod"]["ssh-keys"] = "bob:" + some_key("bob")
    bed.run("iapssh", "keys", "--remove", "ada", "--yes")
    assert bed.emulator.guest(vm).accounts() == []


def test_under_os_login_a_job_writes_once(bed):
    vms = fleet(bed, 3, **{"enable-oslogin": "TRUE"})
    assert landed(bed, env={"CI": "true"}) == sorted(vm.place for vm in vms)
    assert bed.world.writes == {"oslogin.import": 1} and all(bed.world.profiles[ACCOUNT].keys.values())


def test_old_keys_leave_the_vms_that_read_their_projects(bed):
    reads, blocks = fleet(bed, 2)
    newest, older = f"ci:{some_key('A')} iapssh-job 2021-01-01T00:00:00Z", f"ci:{some_key('B')} iapssh-job-1500000000"
    project = bed.world.projects["shop-prod"]
    own = f"ci:{bed.make_key().rsplit(' ', 1)[0]} iapssh-job-1"
    project["ssh-keys"] = f"{newest}\n{older}\n{own}"
    reads.metadata["ssh-keys"] = older
    blocks.metadata.update({"ssh-keys": older, "block-project-ssh-keys": "1"})
    assert "authorized_keys" not in bed.run("iapssh", "keys", "--remove-old", "--yes").stderr
    assert (project["ssh-keys"], reads.metadata, blocks.metadata["ssh-keys"]) == (f"{newest}\n{own}", {}, older)
    assert bed.run("iapssh", "keys", "--remove-old", "--yes").stderr.count("it is the last lasting key of ci") == 2


def test_remove_says_what_it_did_not_do(bed):
    fleet(bed, 1)
    mine, project = bed.make_key(), bed.world.projects["shop-prod"]
    project.update({"ssh-keys": f"bob:{mine}", "sshKeys": f"bob:{some_key('A')} x\nbob:{some_key('B')} y"})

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
