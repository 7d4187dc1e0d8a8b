"""The plugin under Mitogen. Those of test_plugin.py that are marked `mitogen` run under it too."""
import re
import shutil

import pytest

from cloud.bed import ANSIBLE, MITOGEN
from helpers import adhoc_argv, fleet, landed, places, unreachable, use_mitogen

VERSION = {"version": MITOGEN.ansible}
# Prints "mitogen:" where that runs the module.
WHO_RUNS = "shell: echo at:$VM by:$(tr -d '\\0' < /proc/$PPID/cmdline | grep -o mitogen:)"


@pytest.fixture(autouse=True)
def mitogen(bed, need):
    need(ANSIBLE[MITOGEN.ansible] / "ansible-playbook")
    use_mitogen(bed)


@pytest.mark.both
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
    assert (bed.work / "who").read_text() == "root\n"
    assert "without Mitogen" not in result.stderr


def test_reset_connection_logs_in_anew(bed, web):
    result = bed.playbook("""
        - hosts: all
          gather_facts: false
          vars: {ansible_python_interpreter: /usr/bin/python3}
          tasks:
            - &show {shell: echo from:$SSH_CONNECTION}
            - {<<: *show, loop: [1, 2]}
            - meta: reset_connection
            - *show
        """, "-v", **VERSION)
    *before, after = re.findall(r'"stdout": "(from:\S+ \d+)', result.stdout)
    assert len(before) == 3 and len(set(before)) == 1 and after != before[0]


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
    plugin = bed.work / "connection_plugins/ssh.py"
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


def test_the_file_works_wherever_mitogen_is_installed_and_doctor_checks_it(bed, web, need):
    before = (bed.work / "ansible.cfg").read_text()
    assert "ansible_mitogen" not in before
    without = {"PATH": f"{need(ANSIBLE['2.20'])}:{bed.env['PATH']}", "PYTHONPATH": None}
    assert "-m pip install --upgrade mitogen" in bed.run("iapssh", "doctor", env=without, status=1).stdout
    assert "Mitogen, which is not installed" in bed.run(*adhoc_argv(version="2.20"), env=without, status=1).stderr
    shutil.rmtree(bed.work / "strategy_plugins")
    assert "will not find the strategy mitogen_linear" in bed.run("iapssh", "doctor", status=1).stdout
    assert "-m pip install --upgrade mitogen" in bed.run("iapssh", "init", "--mitogen", env=without, status=1).stderr
    assert (bed.work / "ansible.cfg").read_text() == before and not (bed.work / "strategy_plugins").exists()


def test_a_mitogen_that_was_set_up_by_hand_gets_the_plugin_too(bed, twins):
    result = bed.playbook(f"""
        - hosts: all
          gather_facts: false
          vars: {{ansible_gcloud_project: shop-stage}}
          tasks:
            - {WHO_RUNS}
        """, "-v", env=MITOGEN.variables, **VERSION)
    assert f'"at:{twins[1].place} by:mitogen:"' in result.stdout
