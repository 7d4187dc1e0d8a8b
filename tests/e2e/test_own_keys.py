"""Logins for which nothing is enrolled: the caller's keys, agent and passwords."""
import json
import os
import re

import pytest

from cloud.bed import ACCOUNT, ANSIBLE, SOURCE
from cloud.world import Profile
from helpers import B, adhoc_argv, fleet, landed, refusal


@pytest.fixture
def no_writes(bed):
    yield
    assert not bed.world.writes and not bed.key.exists()


def test_enrol_no_with_a_key_only_in_the_agent(bed, no_writes):
    public = bed.start_agent()
    plain, os_login = fleet(bed, 2)
    os_login.metadata.update({"enable-oslogin": "TRUE", "enable-guest-attributes": "TRUE"})
    bed.world.projects["shop-prod"]["ssh-keys"] = f"ada:{public}"
    bed.world.profiles[ACCOUNT] = Profile(["ada_example_com"], {public: None})
    bed.ansible_cfg(iapssh="enrol = no")
    assert landed(bed) == [plain.place, os_login.place] and bed.counts["instances.getGuestAttributes"] == 1
    assert f"compute.{plain.id} " in bed.known_hosts.read_text()
    assert bed.where("--reuse=no", "web-0") == plain.place
    assert "none is enrolled for it" in refusal(bed, "--wait=0", "bob@web-0", "true")
    assert "none is enrolled: your own" in bed.run("iapssh", "doctor", "web-1").stdout
    bed.write(bed.home / ".ssh/config", bed.run("iapssh", "ssh-config").stdout)
    assert bed.run("ssh", "web-1", "echo $USER").stdout == "ada_example_com\n"


@pytest.mark.parametrize("stated", ["in the inventory", "on the command line"])
def test_a_key_that_the_vm_accepts_is_tried_before_any_write(bed, stated):
    [vm] = fleet(bed, 1)
    bed.make_key()
    key, vm.local_users["deploy"] = bed.own_key()
    if "inventory" in stated:
        bed.write("group_vars/all.yml", f"ansible_user: deploy\nansible_ssh_private_key_file: {key}")
        bed.run("iapssh", "init")
    assert landed(bed, *["-u", "deploy", "--private-key", key] * ("command" in stated)) == [vm.place]
    assert not bed.world.writes and bed.counts["tunnels"] == 1


def test_enrol_no_where_guest_attributes_are_forbidden(bed, no_writes):
    [vm] = fleet(bed, 1, **{"enable-guest-attributes": "TRUE"})
    vm.local_users["ada"] = bed.start_agent()
    bed.faults.guest_attributes_forbidden = True
    assert bed.where("--enrol=no", "--wait=0", "web-0") == vm.place


def test_a_given_key_is_tried_before_one_is_made(bed):
    key, public = bed.own_key()
    mine, other = fleet(bed, 2)
    mine.local_users["ada"] = public  # Google knows nothing of it
    assert landed(bed, f"--private-key={key}", pattern="web-0") == [mine.place]
    assert not bed.world.writes and not bed.key.exists()
    assert landed(bed, f"--private-key={key}", pattern="web-1") == [other.place]
    assert bed.world.writes == {"projects.setCommonInstanceMetadata": 1}


@pytest.mark.both
def test_the_agent_is_tried_first_for_a_connection_of_its_own(bed):
    mine, other = fleet(bed, 2)
    mine.local_users["ada"] = bed.start_agent()
    assert bed.where("--reuse=no", "web-0") == mine.place and not bed.world.writes
    assert bed.where("--reuse=no", "web-1") == other.place and bed.key.exists()


@pytest.mark.both
def test_passwords_under_ansible(bed, version, no_writes):
    """2.14 has sshpass type it, and 2.20 answers as ssh's askpass."""
    [vm] = fleet(bed, 1)
    vm.local_users["ops"] = "pass word'$"
    wrong = bed.run(*adhoc_argv("-u", "ops", "-e", "ansible_password=wrong", version=version), status=4)
    assert "password" in wrong.stdout and bed.counts["tunnels"] == 1
    bed.write("group_vars/all.yml", json.dumps({"ansible_password": vm.local_users["ops"], "ansible_user": "ops"}))
    bed.counts.clear()
    bed.playbook("""
        - hosts: all
          gather_facts: false
          tasks: [{copy: {dest: ~/note, content: hello}}, {ping: }]
        """, version=version)
    assert (bed.vm_home(vm, "ops") / "note").read_text() == "hello" and bed.counts["tunnels"] == 1


@pytest.mark.both
def test_sshpass_by_hand(bed, no_writes):
    [vm] = fleet(bed, 1)
    vm.local_users["ada"] = "sesame"
    for reuse in ("no", "yes"):
        result = bed.run("sshpass", "-psesame", "iapssh", f"--reuse={reuse}", "web-0", "echo $VM")
        assert result.stdout.strip() == vm.place
    assert bed.where("web-0") == vm.place and bed.counts["tunnels"] == 2


def test_a_password_that_the_vm_never_asks_for_does_not_keep_the_key_from_being_enrolled(bed, version):
    [vm] = fleet(bed, 1)
    assert landed(bed, "-e", "ansible_password=for-sudo", version=version) == [vm.place] and bed.world.writes


@pytest.mark.both
@pytest.mark.parametrize("user", ["CORP\\pat", "pat@corp.example"])
def test_a_domain_user_of_windows(bed, version, no_writes, user):
    """The VM is Linux in all but what the API says of it."""
    vm = bed.world.add_vm("shop-prod", B, "win", windows=True, metadata={"enable-oslogin": "TRUE"})
    vm.local_users[user] = "sesame"
    bed.inventory([vm])
    bed.write("group_vars/all.yml", json.dumps({"ansible_password": "sesame", "ansible_user": user}))
    result = bed.run(ANSIBLE[version] / "ansible", "all", "-m", "raw", "-a", "printenv USER")
    assert f"\n{user}\n" in result.stdout
    assert bed.run("sshpass", "-psesame", "iapssh", "--reuse=no", f"{user}@win", "printenv USER").stdout == f"{user}\n"


@pytest.mark.parametrize("reuse", ["yes", "no"])
def test_windows_gets_metadata_keys_its_paths_and_a_stderr_of_its_own(bed, reuse):
    vm = bed.world.add_vm("shop-prod", B, "win", windows=True, metadata={"enable-oslogin": "TRUE"})
    bed.inventory([vm])
    bed.env["IAPSSH_REUSE"] = reuse
    command = "echo '#< CLIXML' >&2 # PowerShell -NoProfile -EncodedCommand ZQA="
    protocol = re.search(r"set\(protocol (\d+)", (SOURCE / "src/CMakeLists.txt").read_text())[1]
    in_a_run = [f"--run={os.getpid()}", f"--plugin-protocol={protocol}", f"--zone={B}", "--project=shop-prod"]
    assert bed.run("iapssh", *in_a_run, "win", command).stderr == "#< CLIXML\n"
    assert bed.world.writes == {"projects.setCommonInstanceMetadata": 1}
    for options in ([], ["-O"]):
        failed = bed.run("iapscp", *options, "[win]:/C:/Users/x.txt", "here", status=None)
        assert "/C:/Users/x.txt: No such file" in failed.stderr
