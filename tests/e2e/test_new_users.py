"""A key in metadata makes its user, so only one that is listed, or is there already, gets one."""
import shlex

import pytest

from cloud.bed import ANSIBLE, wait_until
from helpers import B, adhoc_argv, fleet, landed, refusal, unreachable
from key_lines import some_key, users_in


def test_a_typed_user_is_refused_on_every_path_until_enrol_is_stated(bed):
    [vm] = fleet(bed, 1)
    bed.write(bed.home / ".ssh/config", bed.run("iapssh", "ssh-config", "--wildcard").stdout)
    assert "enrol = yes" in refusal(bed, "dpeloy@web-0", "true") and not bed.key.exists()
    bed.make_key()
    assert "enrol = yes" in refusal(bed, "--reuse=no", "dpeloy@web-0", "true")
    assert "enrol = yes" in unreachable(bed, "-u", "dpeloy")
    assert "enrol = yes" in bed.run("git", "ls-remote", "git@web-0.iap:repo", status=128).stderr
    assert not bed.world.writes
    assert landed(bed, "-u", "deploy", env={"IAPSSH_ENROL": "yes"}) == [vm.place]
    assert users_in(bed.world.projects["shop-prod"]) == ["deploy"]


def test_in_a_run_only_the_list_allows_a_user(bed, version):
    [vm] = fleet(bed, 1)
    bed.make_key()
    bed.ansible_cfg(iapssh="users = sa_web")
    bed.write("group_vars/all.yml", "ansible_user: 'sa_{{ team }}'")
    assert "'users = sa_web, sa_wbe'" in unreachable(bed, "-e", "team=wbe", version=version)
    assert landed(bed, "-e", "team=web", version=version) == [vm.place]
    assert users_in(bed.world.projects["shop-prod"]) == ["sa_web"]


def test_a_user_from_a_template_or_a_look_up_is_not_made(bed, version):
    fleet(bed, 1)
    bed.make_key()
    for user in ("sa_{{ team }}", "{{ lookup('env', 'WHO') }}"):
        bed.write("group_vars/all.yml", f'ansible_user: "{user}"')
        assert "no key was enrolled" in unreachable(bed, "-e", "team=wbe", version=version, env={"WHO": "dpeloy"})
    assert not bed.world.writes


def test_by_hand_neither_root_as_the_local_account_nor_a_variable_states_a_user(bed):
    fleet(bed, 1)
    for host in ("web-0", "root@web-0"):
        assert "enrolled for root" in refusal(bed, host, "true", env={"USER": "root"})
    assert "enrolled for bob" in bed.run("iapssh", "open", "web-0", env={"ANSIBLE_REMOTE_USER": "bob"}, status=1).stderr
    assert not bed.world.writes


def test_a_known_user_gets_no_further_than_it_is_known(bed):
    own, other, os_login = fleet(bed, 3)
    project = bed.world.projects["shop-prod"]
    os_login.metadata["enable-oslogin"] = "TRUE"
    project["ssh-keys"] = f"deploy:{some_key('A')} x"
    own.metadata["ssh-keys"] = f"ops:{bed.make_key()}\napp:{some_key('B')} x"
    assert bed.where("ops@web-0") == own.place and not bed.world.writes
    bed.write("host_vars/web-0.yml", "ansible_user: app")
    assert landed(bed, pattern="web-0") == [own.place] and users_in(own.metadata) == ["ops", "app", "app"]
    assert bed.where("deploy@web-1") == other.place and bed.where("anyone@web-2") == os_login.place
    assert users_in(project) == ["deploy", "deploy"]


def test_at_a_terminal_plain_ssh_asks_and_a_runs_key_is_no_jobs(bed, version):
    fleet(bed, 1)
    bed.write(bed.home / ".ssh/config", bed.run("iapssh", "ssh-config", "--wildcard").stdout)

    def tmux(*arguments):
        return bed.run("tmux", "-f", "/dev/null", "-S", bed.root / "tmux", *arguments).stdout

    def type_and_see(line, answer):
        tmux("send-keys", line, "Enter")
        wait_until(lambda: answer in tmux("capture-pane", "-p", "-J"), 120)

    tmux("new-session", "-d", "-y", "100", "sh")
    type_and_see(shlex.join(map(str, adhoc_argv(version=version))), f"at:shop-prod/{B}")
    assert "iapssh-job" not in bed.key.with_suffix(".pub").read_text()
    type_and_see("ssh ubunto@web-0.iap true; echo status $?.", "has no user ubunto")
    type_and_see("n", "status 255.")
    assert users_in(bed.world.projects["shop-prod"]) == ["ada"]
    tmux("kill-server")


@pytest.mark.only("gcloud")
def test_a_run_hears_of_each_write_even_where_gcloud_is_execd(bed):
    fleet(bed, 2)[1].metadata["block-project-ssh-keys"] = "TRUE"
    bed.enrol()
    bed.ansible_cfg(iapssh="reuse = no")
    bed.run(*adhoc_argv(pattern="web-0"))
    result = bed.run(*adhoc_argv(pattern="web-1"))
    assert "for user ada in the metadata of web-1" in result.stdout + result.stderr


def test_without_the_plugin_a_write_is_told_too(bed, version):
    fleet(bed, 1)
    assert "enrolled the key" in bed.run(ANSIBLE[version] / "ansible", "all", "-o", "-m", "ping").stderr


@pytest.mark.mitogen
def test_under_the_plugin_a_write_is_reported_and_the_list_allows_a_typed_user(bed, version, strategy):
    fleet(bed, 1)
    bed.run("iapssh", "init", "--plugin")
    ping = ANSIBLE[version] / "ansible", "all", "-m", "ping", "-u", "deploy"
    assert "enrol = yes" in bed.run(*ping, status=4).stdout and not bed.world.writes
    bed.env["IAPSSH_USERS"] = "deploy"
    assert "for user deploy in the metadata of the project" in " ".join(bed.run(*ping).stderr.split())
