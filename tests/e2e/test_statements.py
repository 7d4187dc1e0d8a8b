"""What says where a host is, is followed or refused. web-1 is in prod and in stage, and gcloud's default is prod."""
import json

import pytest

from cloud.bed import ACCOUNT
from helpers import B, C, landed, planned, refusal, unreachable

ROBOT = "robot@shop-stage.iam.gserviceaccount.com"
TUNNEL = f"gcloud compute start-iap-tunnel %h %p --listen-on-stdin --project=shop-stage --zone={B}"


@pytest.fixture
def stage(bed, twins):
    bed.write("hosts", "web-1")
    return twins[1]


@pytest.mark.both
def test_templates_in_ansible_cfg_are_rendered_or_refused(bed, stage, version):
    bed.log_in()
    bed.ansible_cfg(ssh="ssh_common_args = --project={{ where }} --impersonate-service-account={{sa}}")
    bed.write("hosts", f"web-1 zone={B} where=shop-stage sa={ROBOT}")
    assert landed(bed, version=version) == [stage.place] and bed.where("web-1") == stage.place
    assert {request["principal"] for request in bed.world.requests} == {ROBOT}
    for known, missing in ((f"sa={ROBOT}", "--project={{ where }}"), ("where=shop-stage", "account={{")):
        bed.write("hosts", f"web-1 zone={B} {known}")
        message = unreachable(bed, version=version)
        assert missing in message


def test_a_reset_stops_no_other_projects_master(bed, twins, version):
    bed.where("web-1")
    play = """
        - hosts: all
          gather_facts: false
          vars: {wanted: shop-stage, ansible_ssh_common_args: "--project={{ wanted }}"}
          tasks: [%s meta: reset_connection]
        """
    for before in ("", "raw: 'true',"):
        bed.playbook(play % before, version=version)
        assert [connection["project"] for connection in bed.connections()] == ["shop-prod"]
    assert bed.counts["tunnels"] == 2


def test_a_gcloud_proxy_command_is_followed(bed, stage, version):
    bed.log_in()
    bed.write("group_vars/all.yml",
              f"ansible_ssh_common_args: -o ProxyCommand='{TUNNEL} --impersonate-service-account {ROBOT}'")
    assert landed(bed, version=version) == [stage.place] and bed.where("web-1") == stage.place
    assert {request["principal"] for request in bed.world.requests} == {ROBOT}
    bed.write("hosts", "web-1 ansible_host=203.0.113.9")
    bed.write("group_vars/all.yml", "{}")
    bed.ansible_cfg(ssh=f"ssh_args = -o ProxyCommand='{TUNNEL.replace('%h', '{{ inventory_hostname }}')}'")
    assert landed(bed, version=version) == [stage.place]


def test_a_variable_in_a_proxy_command_is_followed_from_call_to_call(bed, twins):
    bed.write("group_vars/all.yml",
              f"ansible_ssh_common_args: -o ProxyCommand='{TUNNEL.replace('shop-stage', '$SHOP')}'")
    assert [bed.where("web-1", env={"SHOP": vm.project}) for vm in twins] == [vm.place for vm in twins]


@pytest.mark.parametrize("command, word", [
    ("gcloud compute start-iap-tunnel %h %p --listen-on-stdin $STAGE", "$STAGE"),
    ("gcloud workstations start-tcp-tunnel %h %p", "gcloud workstations")])
def test_a_word_that_is_not_understood_is_named(bed, twins, command, word):
    assert word in refusal(bed, "-oProxyCommand=" + command, "web-1", "true", env={"STAGE": "--project=shop-stage"})


def test_a_template_is_no_obstacle_beside_an_explicit_value(bed, stage):
    bed.write("hosts", f"web-1 selfLink={stage.path} zone=zones/{B}")
    bed.write("group_vars/all.yml",
              f"ansible_ssh_common_args: -o ProxyCommand='{TUNNEL.replace(B, '{{ zone | basename }}')}'")
    assert bed.where("web-1") == stage.place
    assert B in bed.run("iapssh", "ls").stdout
    assert "refused" not in bed.run("iapssh", "init").stderr


def test_a_delegated_task_does_not_follow_the_first_hosts_proxy_command(bed, stage):
    bed.world.add_vm("shop-stage", B, "web-4")
    bed.write("hosts", "web-1\nweb-4")
    bed.write("group_vars/all.yml",
              f"ansible_ssh_common_args: -o ProxyCommand='{TUNNEL.replace('%h', '{{ inventory_hostname }}')}'")
    play = "[{hosts: web-1, gather_facts: false, tasks: [{raw: 'echo at:$VM', delegate_to: web-4}]}]"
    assert "leads to the inventory's host web-1" in bed.playbook(play, status=4).stdout


def test_gclouds_variable_is_not_overruled(bed, stage):
    bed.ansible_cfg(iapssh="project = shop-prod")
    message = refusal(bed, "web-1", "true", env={"CLOUDSDK_CORE_PROJECT": "shop-stage"})
    assert "says shop-prod, but CLOUDSDK_CORE_PROJECT says shop-stage" in message


@pytest.mark.parametrize("name, text", [("hosts", ""), ("hosts.yml", "---\n# none yet\n"), ("more/.gitkeep", "")])
def test_an_empty_inventory_hides_no_project(bed, stage, name, text):
    bed.write(name, text)
    bed.ansible_cfg("inventory = " + name.split("/")[0], iapssh="project = shop-stage")
    assert planned(bed, "web-1") == stage.place


def test_an_address_is_checked_for_each_new_connection(bed):
    first, second = (bed.world.add_vm("shop-prod", B, f"db-{n}", address=f"10.1.0.{n}") for n in (2, 3))
    bed.enrol()
    bed.write("hosts", "db ansible_host=10.1.0.2 project=shop-prod")
    assert bed.where("db") == first.place
    first.address, second.address = second.address, first.address
    reads = bed.counts["instances.get"]
    assert bed.where("db") == first.place and bed.counts["instances.get"] == reads
    bed.run("iapssh", "close")
    assert bed.where("db") == second.place
    first.address, second.address = second.address, first.address
    bed.run("iapssh", "proxy", "db", "7", input="")
    assert bed.world.requests[-1]["query"]["instance"] == first.name


def test_a_proxy_command_in_ssh_config_is_followed(bed, stage, version):
    bed.write(bed.home / ".ssh/config", "Include conf.d/*\n")
    bed.write(bed.home / ".ssh/conf.d/iap",
              f"Host front\n  HostName web-1\nHost web-* front\n  ProxyCommand {TUNNEL}\n")
    assert landed(bed, version=version) == [stage.place] and bed.where("front") == stage.place
    assert planned(bed, "--project=shop-prod", "web-1") == f"shop-prod/{B}/web-1"


def test_the_settings_of_google_cloud_iap(bed, stage, version):
    bed.write("ansible.cfg", (bed.work / "ansible.cfg").read_text() + "[gcloud]\nproject = shop-stage\n")
    assert landed(bed, version=version) == [stage.place]
    bed.ansible_cfg()
    token = bed.write("bob", bed.world.issue_token("bob@example.com"))
    bed.configure({"core/project": "shop-stage", "auth/access_token_file": bed.token_file}, "stage")
    bed.write("hosts", f"front ansible_gcloud_host=web-1 ansible_gcloud_configuration=stage project=shop-stage "
                       f"ansible_access_token_file={token} ansible_gcloud_account=bob@example.com "
                       "ansible_gcloud_known_hosts_file=~/theirs ansible_gcloud_private_key_file=~/extra")
    assert landed(bed, version=version) == [stage.place]
    assert [request["principal"] for request in bed.world.requests] == [ACCOUNT, "bob@example.com"]
    assert f"compute.{stage.id} " in (bed.home / "theirs").read_text()
    assert f"IdentityFile={bed.home}/extra" in bed.run("iapssh", "--dry-run", "front", "true").stdout
    assert json.loads(bed.run("iapssh", "ls", "--json").stdout)[0]["project"] == "shop-stage"


def test_the_gcloud_section(bed, stage):
    bed.configure({"core/project": "shop-stage"}, "stage")
    other = bed.script("other-gcloud", "exit 1")
    bed.write("ansible.cfg", f"[gcloud]\nconfiguration = stage\nzone = {C}\naccount = bob@example.com\n"
                             f"executable = {other}\naccess_token_file = /token\nknown_hosts_file = /known\n"
                             "private_key_file = /key\nproject = shop-stage\n")
    plan = "".join(bed.run("iapssh", "--dry-run", flag, "web-1", "true").stdout
                   for flag in ("--reuse=yes", "--reuse=no"))
    for part in (f"{other} compute ssh web-1 --project=shop-stage --zone={C}", "--account=bob@example.com",
                 "--configuration=stage", "--access-token-file=/token", "KnownHostsFile=/known", "IdentityFile=/key"):
        assert part in plan


def test_flags_may_follow_scps_paths(bed, stage):
    bed.run("iapssh", "--project=shop-stage", "web-1", "echo $VM > g")
    for words in (["got", "--project=shop-stage"], ["--project", "shop-stage", "./--a"],
                  ["--project=shop-stage", "--", "--b"]):
        bed.run("iapscp", "web-1:g", *words)
    assert {(bed.work / name).read_text().strip() for name in ("got", "--a", "--b")} == {stage.place}
    bed.run("iapscp", "web-1:g", "--project=shop-stage", status=None)
    assert not (bed.work / "--project=shop-stage").exists()


def test_project_and_zone_do_not_skip_iapssh_direct(bed, stage, version):
    bed.write("hosts", "web-1 iapssh_direct=true")
    # Plain ssh runs this ProxyCommand, and iapssh would not.
    arguments = f"--project=shop-prod --zone={B} -o ProxyCommand='touch {bed.root}/dialled'"
    unreachable(bed, f"--ssh-common-args={arguments}", version=version)
    assert (bed.root / "dialled").exists() and not bed.counts["proxied"]


def test_a_host_that_a_play_adds_is_refused_without_the_plugin(bed, twins, version):
    output = bed.playbook("""
        - {hosts: all, gather_facts: false, tasks: [add_host: {name: new, ansible_host: 10.0.0.2, project: shop-stage}]}
        - {hosts: new, gather_facts: false, tasks: [raw: 'echo at:$VM']}
        """, version=version, status=4, env={"IAPSSH_PROJECT": "shop-prod"}).stdout
    assert "IAPSSH_PROJECT says shop-prod, but the inventory lacks this host" in output


@pytest.mark.parametrize("line, words", [
    ("ansible_ssh_executable: misc/wrapper.sh", "ansible_ssh_executable is misc/wrapper.sh"),
    ("ansible_connection: google.cloud.iap", "ansible_connection is google.cloud.iap"),
    ("ansible_ssh_args: -tt --zone={{ zone }}", "-tt in ansible_ssh_args")])
def test_doctor_and_init_name_what_is_in_the_way(bed, web, line, words):
    bed.write("group_vars/all.yml", line)
    assert words in bed.run("iapssh", "init").stderr
    assert words in bed.run("iapssh", "doctor", status=1).stdout


def test_doctor_names_a_synchronize_that_would_leave_iap(bed, web):
    bed.write("roles/site/tasks/main.yml", "- ansible.posix.synchronize: {src: a, dest: b}")
    assert "main.yml uses synchronize" in bed.run("iapssh", "doctor", status=1).stdout
    bed.run("iapssh", "init", "-i", "/dev/null")
    bed.write("site.yml", "- synchronize: {src: a, dest: b}\n  delegate_to: localhost")
    bed.run("iapssh", "doctor")
    bed.write("site.yml", "- synchronize: {src: a, dest: b}\n  delegate_to: db-1")
    assert "site.yml delegates synchronize" in bed.run("iapssh", "doctor", status=1).stdout


def test_remote_user_applies_by_hand_and_in_doctor(bed, web):
    bed.enrol("deploy")
    bed.ansible_cfg("inventory = hosts\nremote_user = deploy")
    assert bed.run("iapssh", "web-1", "echo $USER").stdout == "deploy\n"
    assert "ran as deploy" in bed.run("iapssh", "doctor", "web-1").stdout
    assert bed.run("iapssh", "ada@web-1", "echo $USER").stdout == "ada\n"
