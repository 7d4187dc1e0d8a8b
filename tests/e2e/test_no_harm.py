"""Only what was meant is written, no default takes access away, and a key can be taken out again."""
import json
import re
import shutil

import pytest

from cloud.bed import ACCOUNT, NEW_GCLOUD, SOURCE
from cloud.world import POOL, Profile
from helpers import B, adhoc_argv, fleet, qualified, refusal
from key_lines import job, some_key

native = pytest.mark.only("native")
ROBOT = "robot@shop-prod.iam.gserviceaccount.com"
PROJECT_WRITE = {"projects.setCommonInstanceMetadata": 1}
OLD = "iapssh-job 2020-01-01T00:00:00Z"


def project_keys(bed):
    return bed.world.projects["shop-prod"].get("ssh-keys", "").splitlines()


def test_jobs_neither_lock_their_user_out_nor_pile_keys_up(bed):
    [vm] = fleet(bed, 1)
    key, vm.local_users["deploy"] = bed.own_key()
    for _ in range(2):
        assert "authorized_keys" not in job(bed, f"deploy@{qualified(vm)}")
    assert ["expireOn" in line for line in project_keys(bed)] == [False, True]
    bed.world.hours_ahead = 7
    assert bed.where("--enrol=no", "-i", key, "deploy@web-0") == vm.place


def test_an_expiry_that_was_asked_for_is_honoured_with_a_warning(bed):
    [vm] = fleet(bed, 1)
    key, vm.local_users["deploy"] = bed.own_key()
    assert "deletes the whole authorized_keys of deploy" in job(bed, "--ssh-key-expire-after=1h", "deploy@web-0")
    bed.world.hours_ahead = 2
    assert "refused the keys" in refusal(bed, "--wait=0", "--enrol=no", "-i", key, "deploy@web-0", "true")


def test_a_job_replaces_the_old_keys_of_its_users_jobs(bed):
    fleet(bed, 1)
    others = [f"bob:{some_key('B')} {OLD}", f"ada:{some_key('C')} at home"]
    bed.world.projects["shop-prod"]["ssh-keys"] = "\n".join([f"deploy:{some_key('A')} {OLD}", *others])
    job(bed, "deploy@web-0")
    *kept, new = project_keys(bed)
    assert kept == others and re.fullmatch(r"deploy:\S+ \S+ iapssh-job-\d+", new)


def test_a_typo_or_a_hiccup_enrols_nothing(bed):
    [vm] = fleet(bed, 1)
    vm.local_users["ada"] = bed.start_agent()
    assert "does not exist" in refusal(bed, "--wait=0", f"wbe-0.{B}.shop-prod", "true")
    bed.script(bed.bin / "gcloud", f'mkdir {bed.root}/once 2>/dev/null && exit 1; exec {bed.gcloud} "$@"')
    assert bed.where("web-0") == vm.place and not bed.key.exists() and not bed.world.writes


def test_plain_ssh_takes_the_inventorys_user_where_user_differs_from_passwd(bed):
    fleet(bed, 1)
    bed.write("group_vars/all.yml", "ansible_user: deploy")
    bed.ansible_cfg(iapssh="users = deploy")
    bed.write(bed.home / ".ssh/config", bed.run("iapssh", "ssh-config", "--wildcard").stdout)
    bed.run("ssh", "-G", "web-0.iap")
    assert not bed.world.writes
    assert bed.run("ssh", "web-0.iap", "echo $USER", env={"USER": "runner"}).stdout == "deploy\n"
    assert [line.split(":")[0] for line in project_keys(bed)] == ["deploy"]
    assert bed.run("ssh", "ada@web-0.iap", "echo $USER").stdout == "ada\n"


def test_enroll_is_enrol_and_an_unknown_variable_is_named(bed):
    fleet(bed, 1)
    for flags, env, line in ((["--enroll=no"], {}, ""), ([], {"IAPSSH_ENROLL": "no"}, ""), ([], {}, "enroll = no")):
        bed.ansible_cfg(iapssh=line)
        assert "none is enrolled" in refusal(bed, "--wait=0", *flags, "web-0", "true", env=env)
    bed.run("iapssh", "open", "--enroll=no", "--wait=0", "web-0", status=1)
    assert "disagree" in refusal(bed, "web-0", "true", env={"IAPSSH_ENROLL": "no", "IAPSSH_ENROL": "yes"})
    result = bed.run(*adhoc_argv("-T1"), env={"IAPSSH_ENROLE": "no"}, status=4)
    assert "IAPSSH_ENROLE is no setting. Did you mean IAPSSH_ENROL?" in result.stdout
    assert not bed.world.writes


def test_a_key_for_root_is_warned_of_in_a_run(bed):
    fleet(bed, 1)
    bed.run("iapssh", "init", "-i", "/dev/null")
    said = bed.run(*adhoc_argv("-u", "root"), env={"IAPSSH_ENROL": "yes"}, status=None).stderr
    assert "that key is for root" in said


def test_only_a_boot_disk_makes_a_vm_windows(bed):
    [vm] = fleet(bed, 1, **{"enable-oslogin": "TRUE"})
    vm.windows_disk_attached = True
    assert bed.where("web-0") == vm.place and bed.world.writes == {"oslogin.import": 1}


def test_a_write_that_cannot_be_watched_goes_to_one_place_and_says_so(bed):
    fleet(bed, 1)
    bed.faults.operation_polls = 1
    bed.world.deny("compute.globalOperations.get")
    assert "compute.globalOperations.get" in bed.run("iapssh", "web-0", "true").stderr
    assert bed.world.writes == PROJECT_WRITE


def test_keys_are_listed_and_only_ours_are_removed(bed):
    plain, apart = fleet(bed, 2)
    mine, theirs = bed.make_key(), f"deploy:{some_key('THEIRS')} bob@laptop"
    project = bed.world.projects["shop-prod"]
    project.update({"motd": "kept", "ssh-keys": "\r\n".join([
        f"dpeloy:{mine}", f" {theirs}", f"deploy:{mine}",
        f"deploy:{some_key('A')} {OLD}", f"ci:{some_key('B')} {OLD}"])})
    apart.metadata["ssh-keys"] = f"dpeloy:{mine}"
    bed.world.profiles[ACCOUNT] = Profile(["ada_x"], {mine: 4_102_444_800_000_000, f"{some_key('OTHER')} x": None})

    def listed(*arguments):
        return [(key["where"], key["user"], key["key"], key["expires"])
                for key in json.loads(bed.run("iapssh", "keys", "--json", *arguments).stdout)]

    assert listed() == [("project", "dpeloy", "yours", None), ("project", "deploy", "yours", None),
                        ("project", "deploy", "job", None), ("project", "ci", "job", None),
                        ("vm", "dpeloy", "yours", None), ("os-login", "ada_x", "yours", "2100-01-01T00:00:00Z")]
    unasked = bed.run("iapssh", "keys", "--remove", "dpeloy", status=1)
    assert "VM web-1" in unasked.stdout and "deletes its whole authorized_keys" in unasked.stderr
    assert "give --yes" in unasked.stderr and not bed.world.writes
    assert listed("--remove-old", "--yes") == [("project", "deploy", "job", None)]
    bed.faults.before_write = [lambda metadata: metadata.update(meanwhile="kept")]
    for user in ("dpeloy", "deploy", "ada_x"):
        said = bed.run("iapssh", "keys", "--remove", user, "--yes").stderr
        assert ("authorized_keys" in said) == (user == "dpeloy")
    assert project == {"motd": "kept", "meanwhile": "kept", "ssh-keys": f" {theirs}\r\nci:{some_key('B')} {OLD}"}
    assert not apart.metadata and list(bed.world.profiles[ACCOUNT].keys) == [f"{some_key('OTHER')} x"]


@pytest.mark.only("gcloud")
@pytest.mark.parametrize("kind", ["service account", "federation"])
def test_gcloud_gets_the_name_that_os_login_needs(bed, need, kind):
    [vm] = fleet(bed, 1, **{"enable-oslogin": "TRUE"})
    bed.configure({"auth/access_token_file": None, "core/account": None})
    if kind == "federation":
        bed.use_gcloud(need(NEW_GCLOUD))
    bed.env["CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE"] = (
        bed.github_file() if kind == "federation" else bed.service_account_file(ROBOT))
    assert bed.where("web-0") == bed.where("--reuse=no", "web-0") == vm.place
    assert list(bed.world.profiles) == [f"principal://{POOL}/subject/pat" if kind == "federation" else ROBOT]


@native
def test_gcloud_is_asked_for_a_federated_name_and_keeps_its_own_login(bed):
    [vm] = fleet(bed, 1, **{"enable-oslogin": "TRUE"})
    bed.configure({"auth/access_token_file": None})
    config = bed.home / ".config/gcloud/configurations/config_default"
    before = config.read_text()
    assert bed.where("web-0", env={"CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE": bed.github_file()}) == vm.place
    assert len(bed.gcloud_starts()) == 1 and config.read_text() == before


def test_scopes_and_a_disabled_api_get_their_own_remedies(bed, web):
    bed.faults.narrow_scopes = True
    message = refusal(bed, "--wait=0", "web-1", "true")
    assert "--scopes=cloud-platform" in message and "wait" not in message
    bed.faults.narrow_scopes, bed.faults.disabled_apis = False, {"compute"}
    message = refusal(bed, "--wait=0", "web-1", "true")
    assert "gcloud services enable compute.googleapis.com --project=42" in message and "wait" not in message


def test_an_old_openssh_gets_a_display_for_its_askpass(bed, web):
    bed.script(bed.bin / "ssh", 'unset SSH_ASKPASS_REQUIRE; exec /usr/bin/ssh "$@"')
    bed.run("ssh-keygen", "-p", "-N", "a passphrase", "-f", bed.key)
    assert "needs a passphrase" in refusal(bed, "--wait=0", "web-1", "true")


def test_opening_ahead_leaves_a_quota_to_the_forks(bed):
    vms = fleet(bed, 3)
    bed.enrol()
    bed.world.quotas.compute_reads, bed.world.quotas.seconds = 0, 3600
    calls = "".join(json.dumps([qualified(vm), "true"]) + "\n" for vm in vms)
    bed.run("iapssh", "open", "--calls", input=calls, timeout=100, status=1)
    assert 0 < bed.counts["throttled"] <= 2 * len(vms)


@pytest.mark.parametrize("megabytes", [2, pytest.param(50, marks=pytest.mark.slow)])
def test_the_acceptance_script(bed, megabytes):
    good, bad = fleet(bed, 2)
    script = shutil.copy(SOURCE / "scripts/acceptance", bed.root)
    assert "It will write" in bed.run(script, "web-0", status=2).stderr and not bed.world.writes
    bad.ports.clear()
    bad.metadata["block-project-ssh-keys"] = "TRUE"
    bed.faults.before_write = [lambda _: None, lambda metadata: metadata.update(intruder="x")]
    result = bed.run(script, "--yes", "--quiet-for=2", f"--megabytes={megabytes}", "web-*", status=1,
                     env={"IAPSSH_WAIT": "0"})
    # gcloud's own tunnel now and then stalls in a large transfer, which the report then says.
    stalls = re.findall(r"^host 1 +gcloud +\w+load +FAILED .*\n.*nothing has come", result.stdout, re.M)[:1]
    passed = re.findall(r"^host 1 +(gcloud|native) +\w+ +ok ", result.stdout, re.M)
    assert len(passed + stalls) == 10, result.stdout
    assert re.search(r"^host 1 +both +metadata +ok .*\n +a key was written to: project$", result.stdout, re.M)
    assert re.search(r"^host 2 +both +metadata +FAILED .*\n.*more than your key", result.stdout, re.M)
    assert len(re.findall(r"^host 2 +\w+ +login +FAILED .*\n(?:.*enrolled.*\n)?.*4003", result.stdout, re.M)) == 2
    assert not re.search(f"shop-prod|example.com|web-|ya29|{bed.home}", result.stdout)
    assert [path.name for path in bed.vm_home(good).iterdir() if path.name != ".ansible"] == []
    assert bed.world.writes == {**PROJECT_WRITE, "instances.setMetadata": 1}
