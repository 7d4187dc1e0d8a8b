"""The connection plugin. web-1 is in prod and in stage, and gcloud's default is prod."""
import json
import re

import pytest

from cloud.bed import ANSIBLE
from helpers import B, US, encrypt, gcp_compute, landed, places, run_modules, unreachable


@pytest.fixture(autouse=True)
def plugin(bed, strategy):
    bed.run("iapssh", "init", "-i", "/dev/null")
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
          vars:
            tier: STAGE
            ansible_gcloud_project: "shop-{{ tier | lower }}"
            ansible_python_interpreter: /usr/bin/python3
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
            ansible_gcloud_project: shop-stage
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
    assert "project is a template" in unreachable(bed, "-e", '{"project": "{{ not_yet }}"}', version=version)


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
          vars: {ansible_gcloud_project: shop-stage}
          tasks:
            - ansible.posix.synchronize: {src: site/, dest: www/, rsync_opts: [--no-motd], owner: false, group: false}
            - ansible.posix.synchronize: {src: site/, dest: delegated/, owner: false, group: false}
              delegate_to: localhost
            - ansible.posix.synchronize: {src: site/, dest: legacy/, owner: false, group: false}
              delegate_to: localhost
              connection: ansible.legacy.ssh
            - ansible.posix.synchronize: {src: site/, dest: rsh/, rsync_opts: --rsh=iapssh, owner: false, group: false}
            - assert: {that: "'hostname elsewhere' in lookup('pipe', 'ssh -G elsewhere')"}
        """)
    bed.run(ANSIBLE[version] / "ansible-playbook", "plays/site.yml")
    for name in ("www", "delegated", "legacy", "rsh"):
        assert (bed.vm_home(twins[1]) / name / "a.txt").read_text() == "pushed"


def test_init_renews_its_own_files_only_and_doctor_notices(bed, web):
    path = bed.work / "connection_plugins/ssh.py"
    source = path.read_text()
    assert "already set up" in bed.run("iapssh", "init").stdout
    for protocol, words, remedy in (("99", "from a newer iapssh", "Upgrade"), ("1", "from an older iapssh", "Run")):
        path.write_text(re.sub('PROTOCOL = .*', f'PROTOCOL = "{protocol}"', source))
        assert words in bed.run("iapssh", "doctor", status=1).stdout
        assert f"from another version of iapssh. {remedy}" in unreachable(bed)
    assert "Updated" in bed.run("iapssh", "init").stdout and path.read_text() == source
    path.write_text("# mine\n")
    assert "was not written by iapssh" in bed.run("iapssh", "init", status=1).stderr
    (bed.root / "log").unlink()


def test_under_its_own_name_it_needs_only_the_transport(bed, twins, version):
    (bed.work / "connection_plugins/ssh.py").rename(bed.work / "connection_plugins/iapssh.py")
    bed.write("ansible.cfg", "[defaults]\ntransport = iapssh\nconnection_plugins = connection_plugins\n")
    assert landed(bed, "-i", "stage", version=version) == [twins[1].place]
    fragments = {"ANSIBLE_DOC_FRAGMENT_PLUGINS": "connection_plugins"}
    assert "ssh_args" in bed.run("ansible-doc", "-t", "connection", "iapssh", env=fragments).stdout


def test_the_packages_copy_leaves_other_projects_alone(bed, twins, version):
    (bed.work / "connection_plugins/ssh.py").rename(bed.work / "connection_plugins/iapssh.py")
    bed.write("ansible.cfg", "[defaults]\ninventory = hosts\n")
    bed.script(bed.bin / "ssh", f"touch {bed.root}/dialled; exit 1")
    bed.playbook("""
        - hosts: all
          gather_facts: false
          tasks: [{ansible.posix.synchronize: {src: hosts, dest: a}, delegate_to: localhost}]
        """, version=version, status=2)
    assert (bed.root / "dialled").exists() and not bed.counts["proxied"]


def test_ansible_knows_every_setting(bed, need):
    settings = re.findall(r"^  --([\w-]+) ", bed.run("iapssh", "--help").stdout.split("Other options")[0], re.M)
    keys = {name.replace("-", "_") for name in settings} - {"env"} | {"project", "enroll"}
    config = bed.work / "ansible.cfg"
    config.write_text(config.read_text() + "".join(f"{key} = no\n" for key in keys) + "[gcloud]\nproject = p\n")
    validate = [need(ANSIBLE["2.20"] / "ansible-config"), "validate", "-t", "all"]
    bed.run(*validate, env={"ANSIBLE_PYTHON_INTERPRETER": None})
    config.write_text(config.read_text() + "projet = p\n")
    assert "projet" in bed.run(*validate, status=1).stderr


def test_a_private_member_that_is_gone_moves_no_host(bed, twins, version):
    path = bed.work / "connection_plugins/ssh.py"
    path.write_text(path.read_text().replace("hostvars._inventory", "hostvars._renamed"))
    assert "project is a template" in unreachable(bed, "-i", "stage", version=version)
    bed.write("hosts", "web-1 ansible_gcloud_project=shop-stage")
    assert landed(bed, version=version) == [twins[1].place]


@pytest.mark.both
@pytest.mark.mitogen
def test_a_delegated_task_goes_where_the_delegates_own_would(bed, web, version):
    by_proxy, by_address, by_task = (bed.world.add_vm("shop-prod", B, name) for name in ("web-4", "db-1", "web-1-db"))
    bed.inventory([web, by_proxy, by_address])
    bed.write("host_vars/db-1.yml", "ansible_host: '{{ inventory_hostname }}'")
    bed.write("host_vars/web-4.yml", """
        ansible_ssh_common_args: -o ProxyCommand="{{ tunnel }} --listen-on-stdin"
        tunnel: gcloud compute start-iap-tunnel {{ inventory_hostname }} %p
        """)
    result = bed.playbook("""
        - hosts: web-1
          gather_facts: false
          tasks:
            - {raw: echo at:$VM, delegate_to: "{{ item }}", loop: [web-4, db-1]}
            - {raw: echo at:$VM, delegate_to: db-1, vars: {ansible_host: "{{ inventory_hostname }}-db"}}
        """, "-v", version=version)
    assert visits(result) == [by_proxy.place, by_address.place, by_task.place]


@pytest.mark.both
def test_a_host_that_the_inventory_lacks_needs_a_project_of_its_own(bed, twins, version):
    bed.write("hosts", "db-1")
    bed.env["IAPSSH_PROJECT"] = "shop-prod"
    result = bed.playbook("""
        - hosts: localhost
          gather_facts: false
          vars: {gcp_project: shop-stage}
          tasks:
            - add_host: {name: web-1, groups: new}
            - add_host: {name: placed, groups: new, ansible_host: web-1, ansible_gcloud_project: "{{ gcp_project }}"}
        - {hosts: new, gather_facts: false, tasks: [raw: echo at:$VM]}
        """, "-v", version=version, status=4)
    assert visits(result) == [twins[1].place] and "the inventory lacks this host" in result.stdout


@pytest.mark.parametrize("argv", [
    ["ansible", "all", "-o", "-m", "raw", "-a", "true"],
    ["ansible", "all", "-o", "-m", "ansible.posix.synchronize", "-a", "src=hosts dest=a archive=no"],
    ["ansible-playbook", "delegated.yml"]], ids=["one line", "rsync", "delegated rsync"])
def test_a_write_is_reported_whoever_makes_the_call(bed, version, argv):
    bed.inventory([bed.world.add_vm("shop-prod", B, "web-1")])
    bed.write("delegated.yml", """
        - hosts: all
          gather_facts: false
          tasks: [{ansible.posix.synchronize: src=hosts dest=a archive=no, delegate_to: localhost}]
        """)
    assert "iapssh: enrolled the key" in bed.run(ANSIBLE[version] / argv[0], *argv[1:]).stderr


@pytest.mark.mitogen
def test_a_write_is_reported_once(bed, version):
    bed.inventory([bed.world.add_vm("shop-prod", B, "web-1")])
    result = bed.playbook("[{hosts: all, gather_facts: false, tasks: [raw: 'true', raw: 'true']}]", version=version)
    assert result.stderr.count("[WARNING]: iapssh: enrolled the key") == 1 and "iapssh" not in result.stdout
