"""The plugin beside other connection plugins, and the ways around it. The inventory's web-1 is prod's."""
import json
import re

import pytest

from cloud.bed import ANSIBLE, MITOGEN
from helpers import B, landed, places

JAIL = """
    from ansible.plugins.connection import ssh

    DOCUMENTATION = ssh.DOCUMENTATION


    class Connection(ssh.Connection):
        transport = "jail"

        def exec_command(self, cmd, in_data=None, sudoable=True):
            self.set_option("host", self.get_option("host").split("@")[-1])
            return super().exec_command(f"JAIL=inside; export JAIL; {cmd}", in_data, sudoable)
    """
ON_STAGE = """
    - hosts: all
      gather_facts: false
      vars: {ansible_gcloud_project: shop-stage}
      tasks: [raw: echo at:$VM]
    """


@pytest.fixture(autouse=True)
def plugin(bed):
    bed.run("iapssh", "init", "-i", "/dev/null")


def said(result):
    return re.findall(r'"stdout": "([\w/: -]+)', result.stdout)


@pytest.mark.both
@pytest.mark.parametrize("name", ["a_jail", "z_jail"])
def test_a_subclass_of_ssh_keeps_its_ways_whichever_is_loaded_first(bed, twins, version, name):
    prod, stage = twins
    bed.write(f"connection_plugins/{name}.py", JAIL)
    bed.write("hosts", f"web-1 project=shop-stage\nwww@web-1 ansible_connection={name}\n[all:vars]\nzone={B}")
    result = bed.playbook(f"""
        - hosts: web-1
          gather_facts: false
          vars: {{ansible_gcloud_project: shop-prod}}
          tasks:
            - {{raw: echo $VM $JAIL, connection: {name}}}
            - {{raw: echo $VM $JAIL}}
        - hosts: www@web-1
          gather_facts: false
          tasks: [raw: echo $VM $JAIL]
        - hosts: web-1
          gather_facts: false
          connection: {name}
          tasks: [meta: reset_connection]
        """, "-v", env={"IAPSSH_PROJECT": "shop-prod"}, version=version)
    assert said(result) == [f"{prod.place} inside", prod.place, f"{stage.place} inside"]
    assert [row["project"] for row in bed.connections()] == ["shop-prod"] and "WARNING" not in result.stderr


def test_a_host_that_is_left_on_googles_plugin(bed, twins, version):
    if version == "2.14":
        pytest.skip("Debian's google.cloud has no iap")
    other = bed.world.add_vm("shop-prod", B, "db-1")
    bed.write("hosts", f"""
        web-1 ansible_connection=google.cloud.iap ansible_gcloud_project=shop-stage ansible_gcloud_zone={B}
        db-1 project=shop-prod
        """)
    result = bed.playbook("[{hosts: all, gather_facts: false, tasks: [raw: echo at:$VM]}]", "-v", "-T120",
                          version=version)
    assert set(places(result)) == {twins[1].place, other.place}
    assert [row["vm"] for row in bed.connections()] == ["db-1"]


@pytest.mark.both
def test_a_playbook_that_does_not_load_the_plugin_is_refused(bed, twins, version):
    play = [ANSIBLE[version] / "ansible-playbook", bed.write("plays/site.yml", ON_STAGE), "-v"]
    hidden = {"ANSIBLE_CONNECTION_PLUGINS": bed.home}
    for env in [hidden, {**hidden, **MITOGEN.variables}] if version == MITOGEN.ansible == "2.14" else [hidden]:
        result = bed.run(*play, env=env, status=4)
        assert "gone around this project's plugin" in result.stdout and not places(result)
    assert "first in ANSIBLE_CONNECTION_PLUGINS" in bed.run("iapssh", "doctor", env=hidden, status=1).stdout


def test_a_wrapper_is_refused_and_a_tasks_own_command_is_not(bed, twins, version):
    wrapper = bed.script("wrapper", 'iapssh "$@"; exit $?')
    result = bed.playbook(f"""
        - hosts: all
          gather_facts: false
          vars: {{ansible_gcloud_project: shop-stage}}
          tasks:
            - {{command: iapssh -o ConnectTimeout=60 web-1 echo $VM, delegate_to: localhost}}
            - {{raw: echo $VM, vars: {{ansible_ssh_executable: {wrapper}}}}}
        """, "-v", version=version, status=4, env={"IAPSSH_INVENTORY": "hosts"})
    assert said(result) == [twins[0].place] and "gone around this project's plugin" in result.stdout


def test_the_fully_qualified_names_reach_the_plugin(bed, twins, version):
    bed.write("hosts", "".join(f"{name} ansible_host=web-1 ansible_connection=ansible.{name}.ssh\n"
                               for name in ("builtin", "legacy")))
    assert set(places(bed.playbook(ON_STAGE, "-v", version=version))) == {twins[1].place}
    assert landed(bed, "-e", "project=shop-stage", version=version) == [twins[1].place] * 2


@pytest.mark.both
def test_ansible_doc_shows_every_option_of_ssh(bed, version):
    result = bed.run(ANSIBLE[version] / "ansible-doc", "-t", "connection", "--json", "ssh", "ansible.builtin.ssh",
                     "iapssh")
    ours, theirs = (json.loads(result.stdout)[name]["doc"]["options"] for name in ("ssh", "ansible.builtin.ssh"))
    assert set(ours) == {*theirs, "ahead"} and result.stderr == ""
