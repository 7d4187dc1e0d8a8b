"""The folders under examples/, as they are shipped."""
import re
import time

import pytest

from cloud.bed import ACCOUNT, SOURCE
from cloud.demo import greeted, stage_example

ALL = ["web-1", "web-2", "db-1"]


def play(bed, folder):
    credentials = bed.service_account_file("reader@shop-prod.iam.gserviceaccount.com")
    result = bed.run("ansible-playbook", "../site.yml", cwd=folder, env={"GOOGLE_APPLICATION_CREDENTIALS": credentials})
    assert "transfer mechanism failed" not in result.stderr
    return greeted(bed)


@pytest.mark.both
def test_static_inventory(bed):
    assert play(bed, stage_example(bed, "static-inventory")) == ALL


def test_gcp_compute(bed):
    folder = stage_example(bed, "gcp-compute")
    bed.enrol()
    assert play(bed, folder) == ALL


def test_two_inventories(bed):
    folder = stage_example(bed, "two-inventories")
    stage = bed.world.add_vm("shop-stage", "europe-west1-b", "web-1")
    bed.enrol()
    readme, reached = (folder / "README.md").read_text(), []
    for command in re.findall(r"^(?:\$ )?((?:iapssh|ansible-playbook) .*)", readme, re.M):
        printed = bed.run("sh", "-c", command.replace("uptime", "'echo $VM'"), cwd=folder).stdout
        if command.startswith("ansible"):
            reached.append([vm.place for vm in bed.world.vms if (bed.vm_home(vm) / "hello.txt").exists()])
        elif "uptime" in command:
            reached.append(printed.strip())
        elif "env add" in command:
            assert f"$ {command}\n{printed}" in readme
    prod = [vm.place for vm in bed.world.vms[:2]]
    assert reached == [[stage.place], [*prod, stage.place], stage.place, prod[0]]


def test_mixed_hosts(bed):
    folder = stage_example(bed, "mixed-hosts")
    nas = bed.world.add_vm("shop-prod", "europe-west1-b", "nas")
    bed.enrol()
    bed.write(folder / "host_vars/nas.yml", f"""
        ansible_host: 127.0.0.1
        ansible_port: {bed.emulator.ssh_port(nas)}
        ansible_private_key_file: {bed.key}
        ansible_ssh_args: -o StrictHostKeyChecking=no
        """)
    assert play(bed, folder) == ["web-1", "nas"] and bed.counts["tunnels"] == 1


@pytest.mark.slow
def test_from_wrapper_scripts(bed):
    folder = stage_example(bed, "from-wrapper-scripts")
    bed.enrol()
    assert bed.run("iapssh", "init", cwd=folder).stdout.replace(f"{folder}/", "") in (
        folder / "README.md").read_text()
    assert play(bed, folder) == ALL


@pytest.mark.slow
def test_ci_job(bed):
    folder = stage_example(bed, "ci-job")
    bed.world.projects["shop-prod"]["enable-oslogin"] = "TRUE"
    bed.log_in()
    bed.run(folder / "deploy.sh")
    deployer = "deployer@shop-prod.iam.gserviceaccount.com"
    profile = bed.world.profiles[deployer]
    assert greeted(bed, profile.users[0]) == ALL and ACCOUNT not in bed.world.profiles
    assert {request["principal"] for request in bed.world.requests} == {deployer}
    [expiry] = profile.keys.values()
    assert time.time() < expiry / 1e6 <= time.time() + 3600
    assert bed.connections() == []


@pytest.mark.parametrize("example", ["ci-job/deploy.sh", "github-actions/deploy.yml"])
def test_a_ci_examples_check_fails_for_a_host_that_is_denied(bed, example):
    folder = stage_example(bed, "static-inventory")
    bed.world.deny("iap.tunnelInstances.accessViaIAP")
    [line] = re.findall(r"^ *(iapssh .*doctor.*)", (SOURCE / "examples" / example).read_text(), re.M)
    assert "accessViaIAP" in bed.run("sh", "-c", line, cwd=folder, env={"IAPSSH_WAIT": "0"}, status=1).stdout
