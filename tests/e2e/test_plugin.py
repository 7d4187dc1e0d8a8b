"""The connection plugin. web-1 is in prod and in stage, and gcloud's default is prod."""
import json
import re

import pytest

from cloud.bed import ANSIBLE
from helpers import B, C, US, encrypt, gcp_compute, landed, places, run_modules, unreachable

pytestmark = [pytest.mark.only("native")]


@pytest.fixture(autouse=True)
def plugin(bed, strategy):
    bed.run("iapssh", "init", "--plugin")
    # Neither Ansible has another one beside it, so this shows any read of the inventory.
    bed.env["IAPSSH_LOG_LEVEL"], bed.env["IAPSSH_LOG_FILE"] = "info", bed.root / "log"
    yield
    assert not (bed.root / "log").exists() or "reading the inventory" not in (bed.root / "log").read_text()


def visits(result):
    return re.findall(r'"stdout": "at:([\w/-]+)', result.stdout)


@pytest.mark.both
@pytest.mark.mitogen
def test_play_variables_facts_added_hosts_delegation_and_reset(bed, twins, version):
    prod, stage = twins
    helper, _ = (bed.world.add_vm(project, US, "helper") for project in ("shop-stage", "shop-prod"))
    result = bed.playbook("""
        - hosts: all
          gather_facts: false
          # Mitogen's reset_connection would connect again to look for Python.
          vars: {tier: STAGE, project: "shop-{{ tier | lower }}", ansible_python_interpreter: /usr/bin/python3}
          tasks:
            - raw: echo at:$VM
            - {raw: echo at:$VM, delegate_to: helper, become: true}
            - set_fact: {tier: Prod}
            - raw: echo at:$VM
            - add_host: {name: added, ansible_host: 10.0.0.2, project: shop-stage}
            - meta: reset_connection
        - hosts: added
          gather_facts: false
          tasks:
            - raw: echo at:$VM
        """, "-v", version=version)
    assert visits(result) == [stage.place, helper.place, prod.place, stage.place]
    assert sorted((row["project"], row["vm"]) for row in bed.connections()) == [
        ("shop-stage", "helper"), ("shop-stage", "web-1")]
    assert "WARNING" not in result.stderr


@pytest.mark.both
@pytest.mark.only("gcloud", "native")
def test_modules(bed, web, version):
    run_modules(bed, [web], version)
    assert bed.counts["tunnels"] == 1


@pytest.mark.both
def test_small_files_go_in_one_command_unless_a_method_is_chosen_or_that_fails(bed, web, version):
    def sftp_starts(content, **variables):
        starts.write_text("")
        (bed.work / "file").write_bytes(content)
        variables.update(ansible_remote_tmp="~/a b", ansible_ssh_extra_args="-tt",
                         ansible_pipelining=False)
        bed.run(ANSIBLE[version] / "ansible", "all", "-m", "copy", "-a", "src=file dest=~/file",
                "-e", json.dumps(variables))
        assert (bed.vm_home(web) / "file").read_bytes() == content
        return len(starts.read_text())

    starts = bed.root / "starts"
    bed.script(bed.bin / "iapsftp", f'echo >> {starts}; exec {bed.programs}/iapsftp "$@"')
    assert sftp_starts(b"\r\n~." + bytes(range(256)) * 4000) == 0
    assert sftp_starts(b"x" * (5 << 20)) == 1
    assert sftp_starts(b"chosen", ansible_ssh_transfer_method="sftp") == 3
    bed.script(bed.bin / "iapssh", f'case "$*" in *" dd of="*) exit 127; esac; exec {bed.programs}/iapssh "$@"')
    assert sftp_starts(b"no dd" * 100_000) == 3


def test_one_inventory_read_and_one_vault_prompt(bed, twins, version):
    bed.script("closed/hosts",
               f"echo >> {bed.root}/reads; " + """echo '{"all": ["web-1"], "_meta": {"hostvars": {}}}'""")
    bed.write("closed/group_vars/all/a.yml", f"project: shop-prod\nzone: {B}")
    encrypt(bed, "closed/group_vars/all/vault.yml", "project: shop-stage")
    assert landed(bed, "-i", "closed/hosts", "--ask-vault-pass", input="open sesame\n", version=version) == [
        twins[1].place]
    assert (bed.root / "reads").read_text() == "\n"


def test_no_ancestor_is_looked_at(bed, twins, version):
    bed.script(bed.bin / "iapssh", f'exec strace -qq -e trace=openat -o {bed.root}/trace {bed.programs}/iapssh "$@"')
    assert landed(bed, "-i", "stage", version=version) == [twins[1].place]
    opened = set(re.findall(r'"/proc/(\d+)/(\w+)', (bed.root / "trace").read_text()))
    assert len({process for process, _ in opened}) == 1 and "environ" not in {name for _, name in opened}


@pytest.mark.parametrize("placed", [f"my_selfLink=projects/shop-stage/zones/{B}/instances/web-1",
                                    f"ansible_gcloud_project=shop-stage ansible_gcloud_zone={B}",
                                    "ansible_gcloud_project=shop-stage"])
def test_unrelated_variables_move_no_host(bed, twins, version, placed):
    bed.write("hosts", f"web-1 {placed}")
    unrelated = '{"zone": "public", "project": "shop-prod", "gcp_project": "{{ not_yet }}"}'
    assert landed(bed, "-e", unrelated, version=version) == [twins[1].place]


@pytest.mark.both
@pytest.mark.mitogen
def test_a_namesake_that_is_another_host_is_no_move_and_a_move_is_followed(bed, twins, version):
    bed.world.vms.remove(twins[1])
    new = bed.world.add_vm("shop-stage", C, "web-1")
    old = f"old ansible_host=web-1 zone={B} project=shop-stage\n"
    bed.write("hosts", old + f"new ansible_host=web-1 zone={C} project=shop-stage")
    assert "the VM does not exist" in unreachable(bed, pattern="old", version=version) and not bed.counts["tunnels"]
    bed.write("hosts", old)
    assert landed(bed, version=version) == [new.place]


@pytest.mark.mitogen
def test_other_hosts_and_empty_values_block_a_guess(bed, twins, version):
    bed.write("hosts", "web-1\ndb-1 project='{{ not_yet }}'")
    assert "for db-1, project is the template" in unreachable(bed, pattern="web-1", version=version)
    assert "project is empty" in unreachable(bed, "-i", "stage", "-e", "project=", version=version)


@pytest.mark.both
@pytest.mark.mitogen
def test_a_loop_variable_places_no_host(bed, twins, version):
    bed.write("group_vars/all.yml", "ansible_ssh_common_args: --project={{ project }}")
    bed.write("inner.yml", "[raw: echo at:$VM, {raw: echo at:$VM, loop: [1]}]")
    result = bed.playbook("""
        - hosts: all
          gather_facts: false
          vars: {project: shop-stage}
          tasks:
            - &looped {raw: echo at:$VM, loop: [shop-prod], loop_control: {loop_var: project}}
            - {<<: *looped, delegate_to: web-1, vars: {ansible_gcloud_project: shop-stage}}
            - {include_tasks: inner.yml, loop: [shop-prod], loop_control: {loop_var: project}}
            - {raw: echo at:$VM, loop: [shop-prod], vars: {project: "{{ item }}"}}
        """, "-v", version=version)
    assert visits(result) == [twins[1].place] * 4 + [twins[0].place]


@pytest.mark.mitogen
def test_a_refreshed_inventory_counts(bed, twins, version):
    other = bed.world.add_vm("shop-stage", B, "db-1")
    bed.write("hosts", "web-1\ndb-1 project=shop-prod")
    bed.write("stage", f"web-1\ndb-1 project={other.project}")
    result = bed.playbook("""
        - hosts: web-1
          gather_facts: false
          tasks:
            - raw: echo at:$VM
            - {command: cp stage hosts, delegate_to: localhost}
            - meta: refresh_inventory
            - raw: echo at:$VM
        """, "-v", version=version)
    assert visits(result) == [vm.place for vm in twins]


@pytest.mark.both
def test_a_variable_of_another_shape_stays_off_the_command_line(bed, twins, version):
    result = bed.playbook("""
        - hosts: all
          gather_facts: false
          vars:
            project: {name: shop, db_password: hunter2, more: "{{ not_yet }}"}
            zone: [hunter3]
            gcp_project: "postgres://app:hunter4@db/shop"
            my_networkInterfaces: [{networkIP: 10.0.0.2, secret: hunter5}]
          tasks: [raw: echo at:$VM]
        """, "-vvv", "-i", "stage", version=version)
    assert set(places(result)) == {twins[1].place} and "hunter" not in result.stdout + result.stderr


def test_an_upload_that_did_not_arrive_is_sent_another_way(bed, web, version):
    bed.write("file", "payload")
    bed.run(ANSIBLE[version] / "ansible", "all", "-m", "script", "-a", f"{bed.script('s.sh', 'echo ran > ~/ran')}",
            "--ssh-extra-args=-n")
    assert (bed.vm_home(web) / "ran").read_text() == "ran\n"


def test_a_teammate_without_iapssh_is_told_to_install_it(bed, web, version):
    assert "is not installed here. Install" in unreachable(bed, version=version, env={"PATH": "/usr/bin:/bin"})


@pytest.mark.mitogen
def test_a_project_that_cannot_be_rendered_is_refused(bed, twins, version):
    assert "project is the template" in unreachable(bed, "-e", '{"project": "{{ not_yet }}"}', version=version)


@pytest.mark.mitogen
def test_gclouds_default_project_is_named_once(bed, twins, version):
    db = bed.world.add_vm("shop-prod", C, "db-1")
    bed.write("hosts", "web-1\ndb-1")
    result = bed.playbook("[{hosts: all, gather_facts: false, tasks: [raw: 'echo at:$VM', raw: 'true']}]", "-v",
                          version=version, env={"IAPSSH_LOG_FILE": None, "IAPSSH_LOG_LEVEL": None})
    assert set(places(result)) == {twins[0].place, db.place} and "iapssh" not in result.stdout
    assert result.stderr.count("[WARNING]") == 1 and "default, shop-prod" in " ".join(result.stderr.split())


def test_a_host_without_a_project_stays_with_the_inventorys(bed, twins, version):
    bed.world.add_vm("shop-stage", C, "db-1")
    bed.write("hosts", f"""
        web-1 network_selfLink=projects/shop-prod/global/networks/default
        db-1 selfLink=projects/shop-stage/zones/{C}/instances/db-1
        odd ansible_host=10.0.0.2
        """)
    assert landed(bed, pattern="web-1", version=version) == [twins[1].place]
    assert "may belong to some other network" in unreachable(bed, pattern="odd", version=version)


@pytest.mark.mitogen
def test_templates_in_ansible_cfg_and_a_direct_host(bed, twins, version):
    nas = bed.world.add_vm("shop-prod", B, "nas")
    bed.write("hosts", f"web-1 zone={B} tier=STAGE\nnas ansible_host=127.0.0.1 iapssh_direct=true tier=x "
                       f"ansible_port={bed.emulator.ssh_port(nas)} ansible_private_key_file={bed.key}")
    env = {"ANSIBLE_SSH_COMMON_ARGS": "--project=shop-{{ tier | lower }}", "ANSIBLE_HOST_KEY_CHECKING": "no",
           "ANSIBLE_SSH_ARGS": "-C"}
    assert landed(bed, version=version, env=env) == [nas.place, twins[1].place] and bed.counts["tunnels"] == 1


def test_gcp_compute_and_a_changed_ansible_host(bed, twins, version):
    other = bed.world.add_vm("shop-stage", US, "web-2")
    inventory = gcp_compute(bed, ["shop-stage"], "hostnames: [name]\n        vars_prefix: gcp_")
    assert landed(bed, "-i", inventory, version=version) == [twins[1].place, other.place]
    for target in ("web-2", other.address):
        assert landed(bed, "-i", inventory, "-e", f"ansible_host={target}", pattern="web-1", version=version) == [
            other.place]


@pytest.mark.mitogen
def test_synchronize_works_unedited(bed, twins, version):
    bed.write("plays/site/a.txt", "pushed")
    bed.write("plays/site.yml", """
        - hosts: all
          gather_facts: false
          vars: {project: shop-stage}
          tasks:
            - ansible.posix.synchronize: {src: site/, dest: www/, rsync_opts: [--no-motd], owner: false, group: false}
            - assert: {that: "'hostname elsewhere' in lookup('pipe', 'ssh -G elsewhere')"}
        """)
    bed.run(ANSIBLE[version] / "ansible-playbook", "plays/site.yml")
    assert (bed.vm_home(twins[1]) / "www/a.txt").read_text() == "pushed"


def test_init_updates_its_own_file_only_and_doctor_notices(bed, web):
    path = bed.work / "connection_plugins/iapssh.py"
    source = path.read_text()
    assert "already set up" in bed.run("iapssh", "init", "--plugin").stdout
    for header, words in (("# Version 10.0.0", "this iapssh is older"), ("", "is older than this iapssh")):
        path.write_text(re.sub("# Version .*", header, source))
        assert words in bed.run("iapssh", "doctor", status=None).stdout
    assert "Updated" in bed.run("iapssh", "init", "--plugin").stdout and path.read_text() == source
    assert "The ssh connection" in bed.run("ansible-doc", "-t", "connection", "iapssh").stdout
    path.write_text("# mine\n")
    assert "was not written by iapssh" in bed.run("iapssh", "init", "--plugin", status=1).stderr
    path.unlink()
    assert "will not find that plugin" in bed.run("iapssh", "doctor", status=1).stdout
    (bed.root / "log").unlink()
