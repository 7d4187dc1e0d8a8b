"""Stated, or refused. web-1 is in prod and in stage, and gcloud's default is prod. tests/unit/resolve has the table."""
import json
import os
import pty

import pytest

from cloud.bed import ANSIBLE, THREE_LINES
from helpers import B, C, adhoc_argv, encrypt, landed, places, planned, qualified, refusal, unreachable

REMEDY = "Set ansible_gcloud_project in the inventory, or use gcp_compute"
PLAY = "[{hosts: all, gather_facts: false, %s tasks: [%s raw: 'echo at:$VM']}]"


@pytest.fixture
def stage(bed, twins):
    bed.write("hosts", "web-1")
    return twins[1]


@pytest.fixture
def set_up(bed, stage):
    bed.run("iapssh", "init", "--plugin", "--project=shop-prod", "--guess=no", "-i", "/dev/null")


def outcomes(bed, *arguments, **options):
    """Where each host of an ad hoc run landed, or why it did not."""
    run = bed.run(*adhoc_argv("--tree=tree", *arguments, version=options.pop("version")), status=None, **options)
    results = {path.name: json.loads(path.read_text()) for path in (bed.work / "tree").iterdir()}
    assert results, run.stderr
    return {host: result.get("stdout", "").strip() or result["msg"] for host, result in results.items()}


def at_a_terminal(bed, answer, *argv, status=0):
    ours, theirs = pty.openpty()
    child = bed.start("setsid", "--ctty", "--wait", *argv, stdin=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    while not shown.endswith((b": ", b"] ")):
        shown += os.read(ours, 4096)
    os.write(ours, answer.encode() + b"\n")
    return shown.decode(), bed.finish(child, status).stdout


@pytest.mark.both
def test_what_contradicts_everyones_project_refuses(bed, stage, set_up, version):
    other = bed.world.add_vm("shop-prod", C, "web-2")
    tunnel = "gcloud compute start-iap-tunnel %h %p --listen-on-stdin"
    bed.write(bed.home / ".ssh/config", f"""
        Host renamed
          HostName web-2
        Host packer
          HostName 127.0.0.1
          ProxyCommand gcloud compute ssh web-1 --project=shop-stage --zone={B} -- -W %h:%p
        """)
    hosts = {"sign": {"gcp_project": "shop-stage"},
             "link": {"zone": f"https://www.googleapis.com/compute/v1/projects/shop-stage/zones/{B}"},
             "flag": {"project": "shop-stage", "zone": C, "ansible_ssh_common_args": f"--zone={B}"},
             "pulumi": {"ansible_ssh_common_args":
                        f"-o ProxyCommand='{tunnel} --project=$(pulumi config get gcp:project)'"},
             "teleport": {"ansible_ssh_common_args": "-o ProxyCommand='tsh proxy ssh %h:%p'"},
             "named": {"ansible_connection": "ssh", "ansible_gcloud_project": "shop-stage", "gcp_project": "x"}}
    hosts = {name: {"ansible_host": "web-1", **variables} for name, variables in hosts.items()}
    bed.write("hosts.json", json.dumps({"all": {"hosts": {**hosts, "renamed": None, "packer": None}}}))
    found = outcomes(bed, "-i", "hosts.json", version=version)
    assert [found[name] for name in ("flag", "named", "packer", "renamed")] == [
        "at:" + vm.place for vm in (stage, stage, stage, other)]
    assert f"{bed.work}/ansible.cfg says shop-prod, but gcp_project says shop-stage. {REMEDY}" in found["sign"]
    assert "shop-prod, but zone says shop-stage" in found["link"]
    assert "gives --project as $(pulumi config get gcp:project)" in found["pulumi"]
    assert "a ProxyCommand through tsh" in found["teleport"] and "'direct'" in found["teleport"]
    assert not bed.world.writes


@pytest.mark.both
def test_a_fact_or_a_roles_default_moves_no_host(bed, stage, set_up, version):
    bed.write("roles/shop/defaults/main.yml", "project: storefront")
    output = bed.playbook(PLAY % ("roles: [shop],", ""), version=version, status=4).stdout
    assert "but the play's variable project says storefront" in output
    bed.run("iapssh", "init", "--project=shop-stage", "-i", "/dev/null")
    result = bed.playbook(PLAY % ("", "raw: 'echo at:$VM', set_fact: {project: shop-prod},"), "-v", version=version,
                          status=4)
    assert set(places(result)) == {stage.place}
    assert "says shop-stage, but the play's variable project says shop-prod" in result.stdout


def test_a_value_of_the_wrong_shape_is_named_and_not_quoted(bed, stage, set_up, version):
    output = unreachable(bed, "-vvv", "-e", "@" + str(bed.write("e.yml", "project: shop_stage")), version=version)
    assert "project in -e is not a project id" in output and "shop_stage" not in output


def test_extra_variables_are_the_hosts_own(bed, stage, set_up, version):
    assert landed(bed, "-e", "project=shop-stage", version=version) == [stage.place]
    bed.ansible_cfg(iapssh="project = shop-prod")
    assert landed(bed, "-i", "web-1,", "-e", "project=shop-stage", version=version) == [stage.place]
    assert "project in -e is empty" in unreachable(bed, "-e", "project=", version=version)


@pytest.mark.both
@pytest.mark.mitogen
def test_the_connection_ssh_is_the_plugin(bed, stage, strategy, set_up, version):
    result = bed.playbook("""
        - hosts: all
          gather_facts: false
          connection: ssh
          vars: {ansible_gcloud_project: shop-stage}
          tasks:
            - raw: echo at:$VM
            - {raw: echo again:$VM, connection: ansible.builtin.ssh}
        - hosts: all
          gather_facts: false
          tasks:
            - {raw: echo at:$VM, when: ansible_connection == "ssh"}
        """, "-v", version=version)
    assert sorted(set(places(result))) == [f"shop-prod/{B}/web-1", stage.place]
    assert "again:" + stage.place in result.stdout


@pytest.mark.both
def test_a_closed_vault_refuses_or_is_asked_about(bed, stage):
    bed.write("group_vars/all/vars.yml", f"project: shop-prod\nzone: {B}")
    encrypt(bed, "group_vars/all/vault.yml", "db_password: hunter2")
    assert planned(bed, "web-1").startswith("shop-prod/")
    encrypt(bed, "host_vars/web-1.yml", "project: shop-stage")
    assert "group_vars/all/vars.yml says shop-prod, but so may host_vars/web-1.yml" in refusal(bed, "web-1", "true")
    prompt, output = at_a_terminal(bed, "open sesame", "iapssh", "web-1", "echo $VM")
    assert "Vault password" in prompt and output.strip() == stage.place
    assert not [path for path in bed.state.rglob("*") if path.is_file() and b"hunter" in path.read_bytes()]


def test_a_program_that_has_changed_to_the_root_folder(bed, twins):
    bed.ansible_cfg("inventory = stage")
    assert planned(bed, "web-1", cwd="/", env={"PWD": bed.work}) == twins[1].place


@pytest.mark.parametrize("flags", [[], ["-i", "hosts"]])
def test_an_environment_whose_ansible_cfg_has_gone(bed, stage, flags):
    bed.ansible_cfg(iapssh="project = shop-stage")
    bed.write(bed.home / ".ansible.cfg", "[iapssh]\nproject = shop-prod\nguess = yes")
    bed.run("iapssh", "env", "add", "stage", *flags)
    assert planned(bed, "web-1.stage", cwd=bed.home) == stage.place
    (bed.work / "ansible.cfg").unlink()
    assert ("nothing states its project" if flags else "ansible.cfg of the environment stage is missing") in refusal(
        bed, "web-1.stage", "true", cwd=bed.home)


def test_nothing_is_guessed_unless_that_is_set_or_there_is_no_inventory(bed, stage):
    assert "nothing states its project. " + REMEDY in unreachable(bed) and not bed.counts["api"]
    assert "web-1 would be refused: nothing states its project" in bed.run("iapssh", "doctor", status=1).stdout
    assert "nothing states its project" in bed.run("iapssh", "ls", status=1).stdout
    for text in ("[defaults]\ninventory = hosts\n[iapssh]\nguess = yes\n", ""):
        bed.write("ansible.cfg", text)
        result = bed.run("iapssh", "web-1", "echo $VM")
        assert (result.stdout, result.stderr) == (f"shop-prod/{B}/web-1\n", "")


def test_init_lists_the_refusals(bed, stage):
    bed.write("hosts", "web-1\ndb-1\nodd gcp_project=shop-stage project=''\nok project=shop-stage\nlocalhost")
    assert [line for line in bed.run("iapssh", "init").stderr.splitlines() if line.startswith("iapssh: ")] == [
        f"iapssh: warning: db-1, web-1 would be refused: nothing states its project. {REMEDY}.",
        f"iapssh: warning: odd would be refused: project in the inventory is empty. {REMEDY}."]


def test_a_subcommand_works_in_a_task(bed, web):
    bed.write("hosts", "version")
    assert "iapssh 0." in bed.run("ansible", "localhost", "-m", "command", "-a", "iapssh version").stdout


def test_ansible_inside_another_program(bed, twins, version):
    program = bed.write("embed.py", """
        from ansible.cli.adhoc import AdHocCLI
        AdHocCLI(["ansible", "all", "-i", "stage", "-m", "raw", "-a", "echo at:$VM"]).run()
        """)
    python = ANSIBLE[version] / "python3"
    assert "inside another program cannot be seen" in bed.run(python, program).stdout
    bed.run("iapssh", "init", "-i", "/dev/null")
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
    assert planned(bed, "web-1", cwd=below) == twins[0].place
    bed.write("ansible.cfg", "[defaults]\ninventory = stage\n" + THREE_LINES)
    bed.work.chmod(0o777)
    assert planned(bed, "web-1", cwd=below) == twins[0].place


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
    bed.log_in("ada@example.com")
    bed.write("ansible.cfg", "[gcloud]\naccount = bob@example.com\n")
    forward = bed.start("iapssh", "forward", "--tunnel=native", qualified(web), "0:7")
    assert "forwarding" in forward.stderr.readline()
    assert [request["principal"] for request in bed.world.requests] == ["bob@example.com"]
