"""The plugin under Mitogen. Those of test_plugin.py that are marked `mitogen` run under it too."""
import re
import shutil

import pytest

from cloud.bed import ANSIBLE, MITOGEN
from helpers import B, adhoc_argv, fleet, landed, places, unreachable

pytestmark = pytest.mark.only("native")
VERSION = {"version": MITOGEN.ansible}
# Prints "mitogen:" where that runs the module.
WHO_RUNS = "shell: echo at:$VM by:$(tr -d '\\0' < /proc/$PPID/cmdline | grep -o mitogen:)"


@pytest.fixture(autouse=True)
def mitogen(bed, need):
    need(ANSIBLE[MITOGEN.ansible] / "ansible-playbook")
    bed.run("iapssh", "init", "--mitogen", env={"PATH": f"{ANSIBLE[MITOGEN.ansible]}:{bed.env['PATH']}",
                                                "PYTHONPATH": MITOGEN.folder if MITOGEN.ansible == "2.20" else None})


@pytest.mark.both
@pytest.mark.only("gcloud", "native")
def test_a_slow_first_contact_become_fetch_reset_and_mixed_strategies(bed):
    [vm] = fleet(bed, 1)
    bed.faults.key_delay = 4
    result = bed.playbook(f"""
        - hosts: all
          gather_facts: false
          tasks:
            - {WHO_RUNS}
            - {{shell: echo $USER > ~/who, become: true, become_user: root}}
            - fetch: {{src: ~/who, dest: who, flat: true}}
            - meta: reset_connection
            - {WHO_RUNS}
        - {{hosts: all, gather_facts: false, strategy: linear, tasks: [ping: ]}}
        - hosts: all
          gather_facts: false
          strategy: linear
          tasks:
            - {WHO_RUNS}
        - hosts: all
          gather_facts: false
          tasks:
            - {WHO_RUNS}
        """, "-v", "-T2", **VERSION)
    said = re.findall(r'"stdout": "(at:.*?)"', result.stdout)
    assert said == [f"at:{vm.place} by:{by}" for by in ("mitogen:", "mitogen:", "", "mitogen:")]
    assert (bed.work / "who").read_text() == "root\n" and bed.counts["tunnels"] >= 2
    assert "without Mitogen" not in result.stderr


def test_host_keys_are_as_strict_as_was_asked(bed, web):
    strict = "--ssh-common-args=-o StrictHostKeyChecking=yes"
    assert "its host key is not known" in unreachable(bed, strict, **VERSION)
    assert landed(bed, **VERSION) == landed(bed, strict, **VERSION) == [web.place]
    bed.run("iapssh", "close")
    bed.emulator.guest(web).new_host_key()
    assert "its host key has changed" in unreachable(bed, **VERSION)


def test_a_stopped_or_denied_vm_has_our_message(bed, web):
    web.status = "TERMINATED"
    assert "the VM is stopped" in unreachable(bed, "-T1", **VERSION)
    web.status = "RUNNING"
    bed.world.deny("iap.tunnelInstances.accessViaIAP")
    assert "may not tunnel to it" in unreachable(bed, "-T1", **VERSION)


def test_the_connections_that_were_opened_ahead_are_the_ones_that_are_used(bed):
    fleet(bed, 4)
    bed.enrol()
    bed.playbook(f"""
        - hosts: all
          gather_facts: false
          tasks:
            - {{raw: "true", when: inventory_hostname == 'web-0'}}
            - {{command: "sh -c 'until [ $(iapssh status | grep -c ^web) = 4 ]; do sleep 0.2; done'", run_once: true,
               delegate_to: localhost, timeout: 60, environment: {{XDG_RUNTIME_DIR: {bed.env["XDG_RUNTIME_DIR"]}}}}}
            - ping:
        """, "-f1", **VERSION)
    assert bed.counts["tunnels"] == 4


def test_a_mitogen_that_lacks_what_is_needed_costs_one_warning(bed):
    vms = fleet(bed, 2)
    bed.enrol()
    plugin = bed.work / "connection_plugins/iapssh.py"
    plugin.write_text(plugin.read_text().replace('("_build_stack", ', '("_renamed_since", ').replace(
        "worker._variable_manager\n    # A task", "worker._renamed_too\n    # A task"))
    result = bed.run(*adhoc_argv("-vvv", **VERSION))
    assert set(places(result)) == {vm.place for vm in vms} and result.stderr.count("going on without Mitogen") == 1
    assert "opening ahead failed" in result.stdout and "_renamed_too" in result.stdout


def test_a_password_takes_the_ordinary_way(bed):
    [vm] = fleet(bed, 1)
    vm.local_users["ada"] = "sesame"
    result = bed.run(*adhoc_argv("-e", "ansible_password=sesame", **VERSION))
    assert places(result) == [vm.place] and "without Mitogen" in result.stderr and not bed.world.writes


def test_init_says_how_to_install_it_and_suggests_pipelining(bed, need):
    bed.write("hosts", f"web-1 zone={B} project=shop-prod")
    bed.ansible_cfg(ssh="")
    shutil.rmtree(bed.work / "connection_plugins")
    before = (bed.work / "ansible.cfg").read_text()
    without = {"PATH": f"{need(ANSIBLE['2.20'])}:{bed.env['PATH']}"}
    assert "-m pip install --upgrade mitogen" in bed.run("iapssh", "init", "--mitogen", env=without, status=1).stderr
    assert (bed.work / "ansible.cfg").read_text() == before and not (bed.work / "connection_plugins").exists()
    assert "pipelining = True" in bed.run("iapssh", "init").stderr
    assert "pipelining = True" in bed.run("iapssh", "doctor").stdout
