"""Stated, or announced. web-1 is in prod and in stage, gcloud's default is prod, and the user means stage."""
import os
import time

import pytest

from cloud.bed import ACCOUNT, ANSIBLE, THREE_LINES, wait_until
from helpers import B, C, landed, places, planned, qualified, refusal, unreachable

pytestmark = pytest.mark.only("native")
GUESS = "gcloud's default, shop-prod. Set 'project'"
TWICE = "[{hosts: all, gather_facts: false, tasks: [raw: 'echo at:$VM', raw: 'true']}]"


@pytest.fixture
def stage(bed, twins):
    bed.write("hosts", "web-1")
    return twins[1]


@pytest.mark.both
@pytest.mark.only("gcloud", "native")
def test_a_run_hears_of_a_guess_once_even_on_open_connections(bed, stage, version):
    bed.world.add_vm("shop-prod", C, "db-1")
    bed.write("hosts", "web-1\ndb-1")
    for _ in range(2):
        result = bed.playbook(TWICE, version=version)
        assert result.stderr.count(GUESS) == 1 and "iapssh" not in result.stdout


@pytest.mark.parametrize("shares", [True, False], ids=["handed over", "reopened"])
def test_a_log_file_has_the_guess_and_loses_nothing(bed, stage, shares):
    """Where the system does not hand the run's stderr over, the line comes once the run has ended."""
    if not shares:
        bed.script(bed.bin / "iapssh", "exec strace -qq -o /dev/null -e inject=pidfd_getfd:error=EPERM "
                                       f'{bed.programs}/iapssh "$@"')
    bed.write("play.yml", TWICE)
    bed.run("sh", "-c", "ansible-playbook play.yml >log 2>&1")
    wait_until(lambda: GUESS in (bed.work / "log").read_text())
    time.sleep(1)  # a second line would have come by now
    log = (bed.work / "log").read_text()
    assert log.count(GUESS) == 1 and log.count("TASK [raw]") == 2 and "PLAY RECAP" in log


def test_by_hand_a_guess_is_told_when_a_connection_opens(bed, stage):
    assert bed.run("iapssh", "-q", "--reuse=no", "web-1", "true").stderr == ""
    first, second = (bed.run("iapssh", "web-1", "echo x") for _ in range(2))
    assert (first.stdout, first.stderr.count("\n"), second.stderr) == ("x\n", 1, "") and GUESS in first.stderr
    for arguments in (["open", "web-1"], ["proxy", "--dry-run", "web-1", "22"], ["ssh-config"]):
        assert GUESS in bed.run("iapssh", *arguments).stderr
    for listed in (bed.run("iapssh", "doctor").stdout, bed.run("iapssh", "init").stderr):
        assert "no project is stated for web-1, and iapssh guesses gcloud's default, shop-prod" in listed


def test_guess_no_refuses(bed, stage):
    bed.ansible_cfg(iapssh="guess = no")
    assert "guess = no forbids" in unreachable(bed) and "shop-prod" in refusal(bed, "web-1", "true")
    assert not bed.counts["api"]
    assert landed(bed, "-e", "project=shop-stage") == [stage.place]


@pytest.mark.parametrize("line", ["ssh_executable = misc/wrap.sh", "ssh_args = -o ProxyCommand='misc/wrap.sh %h'"])
def test_init_stops_at_a_wrapper_that_mentions_a_project(bed, stage, line):
    bed.script("misc/wrap.sh", 'exec gcloud compute ssh --project=shop-stage "$@"')
    text = f"[defaults]\ninventory = hosts\n[ssh_connection]\n{line}\n"
    config = bed.write("ansible.cfg", text)
    assert "again with --project=PROJECT" in bed.run("iapssh", "init", "--plugin", status=2).stderr
    assert config.read_text() == text and not (bed.work / "connection_plugins").exists()
    bed.run("iapssh", "init", "--project=shop-stage")
    assert landed(bed) == [stage.place]


@pytest.mark.parametrize("where", ["ssh_config", "inventory"])
def test_a_jump_hosts_project_is_a_second_candidate(bed, stage, where):
    only = bed.world.add_vm("shop-stage", C, "db-1")
    bed.write("hosts", "web-1\ndb-1")
    config = f"Host gate\n  ProxyCommand gcloud compute start-iap-tunnel %h %p --project=shop-stage --zone={B}\n"
    bed.write(bed.home / ".ssh/config", config + "Host web-* db-*\n  ProxyJump gate\n" * (where == "ssh_config"))
    if where == "inventory":
        bed.write("group_vars/all.yml", "ansible_ssh_common_args: -J gate")
    assert "it could be" in unreachable(bed, pattern="web-1") and "it could be" in refusal(bed, "web-1", "true")
    assert planned(bed, "db-1") == only.place


def test_a_forward_to_the_vm_itself_is_no_jump(bed, stage):
    bed.world.add_vm("shop-prod", B, "web-2")
    bed.write(bed.home / ".ssh/config", "Host web-2\n  ProxyCommand gcloud compute ssh web-1 --project=shop-stage "
                                        f"--zone={B} -- -W localhost:22\n")
    assert landed(bed, "-i", "web-2,") == [stage.place]


def test_an_empty_project_is_refused(bed, stage, version):
    assert "project is empty" in unreachable(bed, "-i", "stage", "-e", "project=", version=version)


def test_ansible_inside_another_program(bed, twins, version):
    program = bed.write("embed.py", """
        from ansible.cli.adhoc import AdHocCLI
        AdHocCLI(["ansible", "all", "-i", "stage", "-m", "raw", "-a", "echo at:$VM"]).run()
        """)
    python = ANSIBLE[version] / "python3"
    assert bed.run(python, program).stderr.count("inside another program cannot be seen, so web-1 is taken") == 1
    assert not places(bed.run(python, program, env={"IAPSSH_GUESS": "no"}))
    bed.run("iapssh", "init", "--plugin")
    assert places(bed.run(python, program)) == [twins[1].place]


def test_an_inventory_that_is_refreshed(bed, twins, version):
    result = bed.playbook("""
        - hosts: all
          gather_facts: false
          tasks:
            - raw: "true"
            - {command: cp stage hosts, delegate_to: localhost}
            - meta: refresh_inventory
            - raw: echo at:$VM
        """, "-v", version=version, status=4)
    assert "changed during the run" in result.stdout and not places(result)


def test_a_copy_that_keeps_size_and_time(bed, stage):
    other = bed.world.add_vm("shop-test", B, "web-1")
    old, new = bed.write("host_vars/web-1.yml", "project: shop-prod"), bed.write("new.yml", "project: shop-test")
    for path in (old, new):
        os.utime(path, (0, 0))
    assert planned(bed, "web-1").startswith("shop-prod")
    bed.run("cp", "-p", new, old)
    assert planned(bed, "web-1") == other.place


def test_what_is_no_key_is_not_taken_for_one(bed, twins):
    bed.write("inventories/stage/hosts", "web-1")
    for path in ("inventories/stage", "stage", "stgae"):
        assert f"write --inventory={path}" in refusal(bed, "-i", path, "web-1", "true")
    assert planned(bed, "-i", bed.key, "-i", "~/.ssh/not-here", "web-1") == twins[0].place


def test_the_project_is_found_from_a_folder_below_it(bed, twins):
    bed.ansible_cfg("inventory = stage")
    below = bed.write("roles/app/tasks/main.yml", "").parent
    assert bed.where("web-1", cwd=below) == twins[1].place
    assert planned(bed, "--inventory=../../../hosts", "web-1", cwd=below) == twins[0].place
    bed.write("ansible.cfg", "[defaults]\ninventory = stage # not for iapssh\n")
    assert GUESS in bed.run("iapssh", "--dry-run", "web-1", "true", cwd=below).stderr
    bed.write("ansible.cfg", "[defaults]\ninventory = stage\n" + THREE_LINES)
    bed.work.chmod(0o777)
    assert GUESS in bed.run("iapssh", "--dry-run", "web-1", "true", cwd=below).stderr


def test_parallel_plain_ssh_for_two_projects(bed, twins):
    for name in ("hosts", "stage"):
        bed.write(name + ".conf", bed.run("iapssh", "ssh-config", "--wildcard", "-i", name).stdout)
    wanted = [("hosts.conf", twins[0].place), ("stage.conf", twins[1].place)] * 8
    for _ in range(5):
        calls = [bed.start("ssh", "-F", config, "web-1.iap", "echo $VM") for config, _ in wanted]
        assert [bed.finish(call).stdout.strip() for call in calls] == [place for _, place in wanted]
    assert bed.counts["tunnels"] == 2


def test_a_reference_through_hostvars(bed, twins):
    bed.write("group_vars/all.yml", "ansible_ssh_common_args: --project={{ hostvars[inventory_hostname].project }} "
                                    "--zone={{ hostvars[inventory_hostname]['zone'] }}")
    assert planned(bed, "--inventory=stage", "web-1") == twins[1].place


def test_forward_keeps_the_account_under_gcloud_with_a_tunnel_flag(bed, web):
    bed.log_in("bob@example.com")
    bed.log_in(ACCOUNT)
    bed.write("ansible.cfg", "[gcloud]\naccount = bob@example.com\n")
    forward = bed.start("iapssh", "forward", "--tunnel=native", qualified(web), "0:7")
    assert "forwarding" in forward.stderr.readline()
    assert [request["principal"] for request in bed.world.requests] == ["bob@example.com"]
