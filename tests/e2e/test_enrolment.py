"""What iapssh writes to Google, and what it makes for that."""
import os
import re
import time

import pytest

from cloud.bed import ACCOUNT, ANSIBLE, NEW_GCLOUD
from cloud.world import Profile
from helpers import B, fleet, qualified, refusal
from key_lines import expiring, some_key, users_in

native = pytest.mark.only("native")
ROBOT = "robot@shop-prod.iam.gserviceaccount.com"
PROJECT_WRITE = {"projects.setCommonInstanceMetadata": 1}


@pytest.fixture
def new(bed):
    """A VM that does not have the user's key."""
    bed.make_key()
    return fleet(bed, 1)[0]


@native
def test_a_job_with_only_a_service_accounts_file(bed, version):
    vms = fleet(bed, 4)
    bed.become_a_job()
    bed.env.update(GOOGLE_APPLICATION_CREDENTIALS=bed.service_account_file(ROBOT), AWX_PRIVATE_DATA_DIR="/runner")
    bed.faults.key_delay, bed.faults.operation_polls = 2, 2
    ping = ANSIBLE[version] / "ansible", "all", "-b", "-m", "ping", "-f12"
    assert bed.run(*ping).stdout.count('"pong"') == len(vms) and bed.world.writes == PROJECT_WRITE
    bed.inventory([bed.world.add_vm("shop-prod", B, key, metadata={key: "TRUE"})
                   for key in ("enable-oslogin", "block-project-ssh-keys")])
    assert bed.run(*ping).stdout.count('"pong"') == 2
    assert bed.world.writes == {**PROJECT_WRITE, "oslogin.import": 1, "instances.setMetadata": 1}
    [expiry] = bed.world.profiles[ROBOT].keys.values()
    assert 5 * 3600 < expiry / 1e6 - time.time() <= 6 * 3600
    assert "expireOn" not in bed.world.projects["shop-prod"]["ssh-keys"]


@pytest.mark.parametrize("metadata, where", [
    ({}, "the metadata of the project shop-prod"), ({"enable-oslogin": "TRUE"}, f"the OS Login profile of {ACCOUNT}"),
    ({"block-project-ssh-keys": "TRUE"}, f"the metadata of web-0 (shop-prod/{B})")])
def test_an_enrolment_is_announced_and_a_jobs_key_expires_beside_a_lasting_one(bed, metadata, where):
    [vm] = fleet(bed, 1, **metadata)
    (vm.metadata if metadata else bed.world.projects["shop-prod"])["ssh-keys"] = "ada:" + bed.own_key()[1]
    said = bed.run("iapssh", "--log-file=log", "web-0", "true", env={"CI": "true"}).stderr
    assert re.fullmatch(rf"iapssh: warning: enrolled the key {bed.key} for user \w+ in {re.escape(where)}, until .*\n",
                        said)


def test_a_503_in_the_write_to_the_project_is_retried_there(bed, new):
    bed.faults.write_errors = [503]
    assert bed.where("web-0") == new.place and bed.world.writes == PROJECT_WRITE


@pytest.mark.parametrize("switch, write", [("block-project-ssh-keys", "instances.setMetadata"),
                                           ("enable-oslogin", "oslogin.import")])
def test_a_switch_is_read_as_the_guest_agent_reads_it(bed, new, switch, write):
    new.metadata[switch] = "1"
    assert bed.where("--wait=0", "web-0", timeout=50) == new.place and bed.world.writes == {write: 1}


@pytest.mark.parametrize("case", ["import", "renew", "sign"])
def test_os_login_is_asked_as_real_gcloud_asks_it(bed, new, need, case):
    new.metadata.update({"enable-oslogin": "TRUE", "enable-oslogin-certificates": str(case == "sign")})
    new.service_account = ROBOT
    flag = "--ssh-key-expiration=2040-01-31T12:00:00Z"
    asked = []
    for argv in (["iapssh", flag, "web-0", "true"],
                 [need(NEW_GCLOUD), "compute", "ssh", "web-0", f"--zone={B}", "--project=shop-prod", flag,
                  "--tunnel-through-iap", "--command=true"]):
        bed.world.profiles[ACCOUNT] = Profile(["ada_x"], {bed.make_key(): 1_000_000}) if case == "renew" else Profile()
        bed.run(*argv)
        asked.append([(method, {name: value for name, value in query.items() if name != "alt"}, body)
                      for method, query, body in bed.world.key_requests])
        bed.world.key_requests.clear()
    assert asked[0] == asked[1] and len(asked[0]) == (2 if case == "sign" else 1)


def test_what_others_write_meanwhile_is_kept(bed, new):
    def other_writer(number):
        def write(metadata):
            metadata["ssh-keys"] = metadata.get("ssh-keys", "") + f"\nuser{number}:{some_key(number)} x"
            metadata[f"item-{number}"] = "kept" if number else None
        return write

    bed.faults.before_write = [other_writer(number) for number in range(4)]
    bed.faults.operation_errors = [412]
    assert bed.where("web-0") == new.place and bed.counts["conflicts"] == 4 and bed.world.writes == PROJECT_WRITE
    metadata = bed.world.projects["shop-prod"]
    assert re.findall(r"^\w+", metadata.pop("ssh-keys"), re.M) == ["user0", "user1", "user2", "user3", "ada"]
    assert metadata == {"item-0": None, "item-1": "kept", "item-2": "kept", "item-3": "kept"}


@native
def test_eight_jobs_enrol_at_once(bed, new):
    bed.world.round_trip = 0.05
    jobs = []
    for number in range(8):
        (folder := bed.root / f"job{number}").mkdir(0o700)
        env = {"HOME": folder, "XDG_RUNTIME_DIR": folder, "CI": "1", "IAPSSH_ENROL": "yes"}
        jobs.append(bed.start("iapssh", "--persist=1", "--wait=60", f"job{number}@{qualified(new)}", "true", env=env))
    for job in jobs:
        bed.finish(job)
    users = users_in(bed.world.projects["shop-prod"])
    assert sorted(users) == [f"job{number}" for number in range(8)] and bed.counts["conflicts"] > 0


@pytest.mark.parametrize("full", [{"ssh-keys": f"bob:{some_key(1)}\neve:{some_key(2)} " + "x" * 261_800},
                                  dict.fromkeys("ab", "x" * 255_900)], ids=["one value", "all"])
def test_full_metadata_is_refused(bed, new, full):
    bed.world.projects["shop-prod"].update(full)
    assert "no room for another key" in refusal(bed, "web-0", "true")
    assert bed.world.projects["shop-prod"] == full and not bed.world.writes


def test_an_enrolment_that_has_no_effect_fails_at_once(bed, new):
    bed.faults.loses_writes = bed.faults.key_management_off = True
    assert "does not have it" in refusal(bed, "web-0", "true")
    new.metadata["enable-oslogin"] = "TRUE"
    assert "its profile has no such key" in refusal(bed, "web-0", "true")
    bed.world.profiles[ACCOUNT].keys["ssh-rsa " + "A" * 32_700] = None
    assert "is full" in refusal(bed, "web-0", "true") and not bed.counts["tunnel attempts"]


def test_a_write_that_fails_late_goes_to_the_vm_and_one_that_cannot_be_watched_counts(bed, new):
    bed.faults.operation_errors, bed.faults.operation_polls = [400], 1
    bed.world.deny("compute.zoneOperations.get")
    assert bed.where("web-0") == new.place and bed.world.writes == {"instances.setMetadata": 1}


def test_the_offset_of_an_expiry_counts(bed, new):
    project, key = bed.world.projects["shop-prod"], bed.make_key()
    for user, line, writes in (("west", expiring("west", key, -3600, "-02:00"), {}),
                               ("east", expiring("east", key, 3600, "+0200"), PROJECT_WRITE)):
        project["ssh-keys"] = line
        assert bed.where(f"{user}@{qualified(new)}", env={"ANSIBLE_NEW_CACHE_FOR": user}) == new.place
        assert bed.world.writes == writes


@native
def test_a_federated_login_of_gclouds_gets_certificates(bed, new, need):
    bed.use_gcloud(need(NEW_GCLOUD))
    bed.log_in_federated()
    new.metadata["enable-oslogin"] = "TRUE"
    assert bed.run("iapssh", "web-0", "echo $USER").stdout == "pat\n"
    assert bed.world.writes == {"oslogin.provision": 1} and bed.connections()[0]["tunnel"] == "native"


def test_a_read_only_ssh_folder(bed):
    known, unknown = fleet(bed, 2)
    bed.write(bed.known_hosts, f"compute.{known.id} {bed.emulator.guest(unknown).host_key}").chmod(0o444)
    bed.key.parent.chmod(0o555)
    # Modes mean nothing to root.
    iapssh = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0) + ["iapssh"]
    assert bed.run(*iapssh, "web-1", "echo $VM").stdout.strip() == unknown.place
    assert "host key has changed" in bed.run(*iapssh, "web-0", "true", status=255).stderr
    assert list(bed.key.parent.iterdir()) == [bed.known_hosts] and bed.world.writes == PROJECT_WRITE
    assert f"compute.{unknown.id} " in (bed.state / "ssh/google_compute_known_hosts").read_text()
    bed.key.parent.chmod(0o700)
