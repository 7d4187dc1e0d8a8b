"""The recipes of the manual."""
import pytest

from cloud.bed import ACCOUNT, SOURCE
from cloud.guest import free_port
from helpers import B, fleet, places, qualified


@pytest.mark.both
def test_synchronize_recipe_pushes_and_pulls(bed, web, version):
    bed.write("site/a b.txt", "pushed")
    bed.playbook("""
        - hosts: all
          gather_facts: false
          module_defaults:
            ansible.posix.synchronize:
              rsync_opts: [--rsh=iapssh]
              owner: false
              group: false
          tasks:
            - ansible.posix.synchronize: {src: site/, dest: www/}
            - ansible.posix.synchronize: {mode: pull, src: www/, dest: pulled/}
        """, version=version)
    assert (bed.vm_home(web) / "www/a b.txt").read_text() == "pushed"
    assert (bed.work / "pulled/a b.txt").read_text() == "pushed"


@pytest.mark.both
def test_rsync_recipe(bed, web):
    bed.write("site/index.html", "hello")
    bed.run("rsync", "-rt", "-e", "iapssh", "site/", f"{qualified(web)}:www/")
    bed.run("rsync", "-rt", "-e", "iapssh", "ada@web-1:www/", "back/")
    assert (bed.work / "back/index.html").read_text() == "hello"
    assert bed.counts["tunnels"] == 1


def test_fabric_recipe(bed, web):
    bed.write(bed.home / ".ssh/config", bed.run("iapssh", "ssh-config").stdout)
    assert web.place in bed.run("fab", "-H", "web-1", "--", "echo $VM").stdout
    bed.write(bed.home / ".ssh/config", bed.run("iapssh", "ssh-config", "--wildcard").stdout)
    assert web.place not in bed.run("fab", "-H", "web-1.iap", "--", "echo $VM", status=None).stdout


def test_testinfra_recipe(bed, web):
    bed.write("test_vm.py", f"def test_vm(host):\n    assert host.check_output('echo $VM') == '{web.place}'\n")
    result = bed.run("/usr/bin/python3", "-m", "pytest", "--hosts=ansible://all?force_ansible=True", "test_vm.py")
    assert "1 passed" in result.stdout


def first_block(page, heading):
    return (SOURCE / "docs" / page).read_text().split(heading)[1].split("```")[1].removeprefix("sh\n")


def test_the_ci_recipe_is_the_files_account_and_closes_only_its_own_connections(bed, web):
    bed.log_in()
    bed.where("web-1")
    deployer = "deployer@shop-prod.iam.gserviceaccount.com"
    bed.service_account_file(deployer).rename(bed.work / "deployer.json")
    bed.write("site.yml", "- {hosts: all, gather_facts: false, tasks: [raw: touch deployed]}")
    bed.run("sh", "-ec", first_block("ci.md", "# CI"), env={"TMPDIR": bed.root})
    assert (bed.vm_home(web) / "deployed").exists() and len(bed.connections()) == 1
    tokens = [request["headers"]["Authorization"].split()[1] for request in bed.world.requests]
    assert [bed.world.tokens[token] for token in tokens] == [ACCOUNT, deployer]


def test_recipes_for_copying_to_and_from_many(bed):
    vms = fleet(bed, 2)
    bed.enrol()
    bed.run("iapssh", "env", "add", "prod")
    bed.write(bed.home / "site/css/a b.css", "pushed")
    (bed.home / "app.conf").write_bytes(conf := bytes(range(256)))

    def elsewhere(recipe, status=0):
        return bed.run("sh", "-ec", recipe, cwd=bed.home, status=status)

    elsewhere(first_block("many-hosts.md", "## Copying files"))
    elsewhere("iapssh run --project shop-prod --output-dir by-project 'web-*' -- cat app.conf")
    for vm in vms:
        assert (bed.vm_home(vm) / "app.conf").read_bytes() == conf
        for fetched in (f"fetched/{vm.name}.stdout", f"by-project/{vm.name}.stdout", f"copies/{vm.name}/app.conf"):
            assert (bed.home / fetched).read_bytes() == conf
        assert (bed.home / f"copies/{vm.name}/site/css/a b.css").read_text() == "pushed"
    for flags in ("--env prod", "--project shop-prod", ""):
        assert "iapssh: " in elsewhere(f"iapssh run {flags} --output-dir none 'db-*' -- cat app.conf", 1).stderr
    assert "web-1 (exit 1)" in elsewhere("iapssh run --env prod --output-dir none 'web-*' -- cat missing", 1).stderr


@pytest.mark.both
def test_a_remote_forward_lasts_between_a_runs_calls(bed, web, version):
    port = free_port()
    bed.write("group_vars/all.yml", f"ansible_ssh_extra_args: -R {port}:127.0.0.1:{bed.emulator.ssh_port(web)}")
    bed.playbook(f"""
        - hosts: all
          gather_facts: false
          tasks:
            - {{shell: "sleep 1; bash -c 'head -c 4 < /dev/tcp/127.0.0.1/{port} > ~/heard'", async: 60, poll: 0}}
            - {{wait_for: {{path: {bed.vm_home(web)}/heard, search_regex: SSH-, timeout: 60}}, delegate_to: localhost}}
            - ping:
        """, version=version)
    assert bed.counts["tunnels"] == 1


def test_mitogen_recipe(bed, web):
    stage = bed.world.add_vm("shop-stage", B, "web-1")
    bed.enrol()
    bed.inventory([stage], "stage")
    bed.ansible_cfg("inventory = hosts\nstrategy = mitogen_linear\ntimeout = 120\n"
                    "strategy_plugins = /usr/lib/python3/dist-packages/ansible_mitogen/plugins/strategy",
                    ssh="ssh_args = --strict-host-key-checking=accept-new")
    result = bed.playbook("""
        - hosts: all
          gather_facts: false
          tasks:
            - copy: {content: hello, dest: ~/file}
            - shell: echo at:$VM; cat /proc/$PPID/cmdline
        """, "-v", "-i", "stage")
    assert set(places(result)) == {stage.place} and "mitogen:" in result.stdout
    assert (bed.vm_home(stage) / "file").read_text() == "hello"
