"""One repository for staging and production, in which the default inventory is staging."""
import json
import re
import shlex
import shutil

import pytest

from helpers import B, planned, unreachable


@pytest.fixture(autouse=True)
def repository(bed, twins):
    bed.ansible_cfg("inventory = inventories/staging")
    for name, project in (("staging", "shop-stage"), ("production", "shop-prod")):
        bed.write(f"inventories/{name}/hosts", f"web-1 zone={B}")
        bed.write(f"inventories/{name}/group_vars/all.yml", f"ansible_gcloud_project: {project}")


@pytest.mark.parametrize("source, hosts", [("inventories/new/hosts", "web-1"), ("new.ini", "web-1"),
                                           ("new.yml", "web: {hosts: {web-1: }}")])
def test_init_prints_the_line_that_an_inventory_needs(bed, twins, source, hosts):
    bed.write(source, hosts + "\n")
    inventory = "--inventory=" + source.removesuffix("/hosts")
    said = bed.run("iapssh", "init", inventory).stderr
    file, lines = re.search(r"inventory is for, in (\S+):\n(.*)", said, re.S).groups()
    (bed.work / file).parent.mkdir(exist_ok=True)
    with open(bed.work / file, "a") as text:
        text.write(re.sub("(?m)^    ", "", lines).replace("PROJECT_ID", "shop-stage"))
    assert planned(bed, inventory, "web-1") == twins[1].place
    assert "project" not in (bed.work / "ansible.cfg").read_text()


def test_init_says_what_a_project_covers(bed):
    assert "shop-prod covers every inventory" in bed.run("iapssh", "init", "--project=shop-prod").stdout


def test_init_lists_the_users_of_every_inventory_once(bed):
    bed.ansible_cfg("inventory = inventories/staging\nremote_user = ops", iapssh="users = carol")
    bed.write("inventories/production/host_vars/web-1.yml", "ansible_user: deploy")
    bed.write("site.yml", "- hosts: all\n  remote_user: app\n  vars: {ansible_user: 'sa_{{ team }}'}")
    bed.write("roles/theirs/tests/test.yml", "- hosts: localhost\n  remote_user: root")
    printed = bed.run("iapssh", "init", env={"ANSIBLE_REMOTE_USER": "typed", "IAPSSH_USERS": "exported"}).stdout
    assert "app (site.yml), deploy (inventories/production/host_vars/web-1.yml), ops (ansible.cfg)" in printed
    assert "\nusers = carol, app, deploy, ops\n" in (bed.work / "ansible.cfg").read_text()
    assert bed.run("iapssh", "init").stdout == f"{bed.work}/ansible.cfg is already set up.\n"


def test_a_list_of_users_as_people_paste_and_comment_it(bed):
    bed.write("site.yml", "- {hosts: all, remote_user: deploy}")
    bed.ansible_cfg(iapssh="users = carol,\u00a0deploy ; not root")
    assert "users" not in bed.run("iapssh", "init", "-i", "/dev/null").stdout
    bed.ansible_cfg(iapssh="users = deploy  # not root")
    assert "Use ' ;' to start a comment" in bed.run("iapssh", "init", status=2).stderr


def test_init_does_not_say_that_playbooks_are_refused_for_a_filter(bed):
    bed.write("inventories/staging/host_vars/web-1.yml", "ansible_ssh_common_args: --zone={{ zone | basename }}")
    assert "would be refused:" not in bed.run("iapssh", "init").stderr
    bed.write("inventories/staging/host_vars/web-1.yml", "ansible_gcloud_project: \"{{ 'SHOP-STAGE' | lower }}\"")
    assert "web-1 would be refused by hand" in bed.run("iapssh", "init").stderr


def test_a_name_says_what_it_stands_for(bed):
    added = bed.run("iapssh", "env", "add", "prod").stdout
    assert "the default inventory inventories/staging in the project shop-stage" in added
    bed.run("iapssh", "env", "add", "live", "-i", "inventories/production")
    bed.run("iapssh", "env", "add", "lab", "--project=shop-lab")
    assert [row.split()[2:] for row in bed.run("iapssh", "env").stdout.splitlines()[1:]] == [
        ["inventories/staging", "(default)", "shop-stage", "-"], ["inventories/production", "shop-prod", "-"],
        ["-", "shop-lab", "project=shop-lab"]]
    assert json.loads(bed.run("iapssh", "env", "--json").stdout)[0]["projects"] == ["shop-stage"]
    block = bed.run("iapssh", "ssh-config", "--wildcard")
    assert all("inventories/staging in the project shop-stage" in text for text in (block.stdout, block.stderr))


def test_a_wildcard_ending_follows_its_environment_inside_the_project_too(bed, twins):
    bed.run("iapssh", "env", "add", "prod", "-i", "inventories/production")
    block = bed.run("iapssh", "ssh-config", "--wildcard", "prod")
    assert "inventories/production in the project shop-prod" in block.stderr
    bed.write(bed.home / ".ssh/config", block.stdout)
    assert bed.run("ssh", "web-1.prod", "echo $VM").stdout.strip() == twins[0].place
    assert "could mean" in bed.run("iapssh", "ssh-config", "--wildcard", "prod", "-i", "stage", status=2).stderr


@pytest.mark.parametrize("call", [["web-1.prod"], ["-i", "inventories/production", "web-1"],
                                  ["--project=shop-prod", "web-1"]])
def test_the_command_that_doctor_suggests_goes_to_the_same_vm(bed, twins, call):
    bed.run("iapssh", "env", "add", "prod", "-i", "inventories/production")
    shutil.rmtree(bed.key.parent)
    [command] = re.findall(r"\$ iapssh (.*) true", bed.run("iapssh", "doctor", *call, status=None).stdout)
    assert bed.where(*shlex.split(command)) == twins[0].place


def test_an_error_in_a_run_suggests_the_runs_inventory(bed, version):
    bed.write("inventories/production/hosts", "gone")
    bed.run("iapssh", "init", "-i", "/dev/null")
    said = unreachable(bed, "-i", "inventories/production", version=version)
    assert "'iapssh --inventory=inventories/production ls'" in said
