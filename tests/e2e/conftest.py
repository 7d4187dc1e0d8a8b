import itertools
import os
import shutil
from pathlib import Path
from subprocess import PIPE

import pytest

from cloud.bed import ANSIBLE, GCLOUD, MITOGEN, Bed
from cloud.guest import GID, UID
from helpers import B, C, use_mitogen

TUNNELS = ["native", "gcloud"]
PYTHON_START = Path(__file__).with_name("python_start")


def pytest_generate_tests(metafunc):
    """Without --slow a test runs once, with the default tunnel and the newer Ansible, unless it is marked `both`."""
    if "tunnel" not in metafunc.fixturenames:
        return
    marker = metafunc.definition.get_closest_marker
    tunnels = marker("only").args if marker("only") else TUNNELS
    names, cases = ["tunnel"], [(tunnel,) for tunnel in tunnels]
    if "strategy" in metafunc.fixturenames and marker("mitogen"):
        return with_mitogen(metafunc, tunnels)
    if "version" in metafunc.fixturenames:
        names, cases = ["tunnel", "version"], list(itertools.product(tunnels, ANSIBLE))
    ends = [cases[0], cases[-1]]
    usual = ends if marker("both") else cases[-1:]
    metafunc.parametrize(names, indirect=names[1:], argvalues=[
        pytest.param(*case, marks=() if case in usual else pytest.mark.slow)
        for case in cases if case in ends or marker("all_pairs")])


def with_mitogen(metafunc, tunnels):
    """Under the ordinary strategy as any other test, and under Mitogen with the Ansible that it supports."""
    both = metafunc.definition.get_closest_marker("both")
    old, new = ANSIBLE
    cases = [(tunnels[-1], new, "linear"), (tunnels[-1], MITOGEN.ansible, "mitogen")]
    cases.append(pytest.param(tunnels[0], old, "linear", marks=() if both else pytest.mark.slow))
    metafunc.parametrize(["tunnel", "version", "strategy"], cases, indirect=["version", "strategy"])


@pytest.fixture
def strategy(request, bed):
    if getattr(request, "param", "") == "mitogen":
        use_mitogen(bed)
    return getattr(request, "param", "linear")


@pytest.fixture
def version(request, need):
    need(ANSIBLE[request.param] / "ansible-playbook")
    return request.param


@pytest.fixture(scope="session")
def quick_starts():
    """The variables with which gcloud and Ansible start quickly, and those for the VMs. See python_start."""
    with Bed() as bed:
        variables = {"PYTHONPATH": PYTHON_START, "CLOUDSDK_PYTHON_SITEPACKAGES": 1}
        server = bed.start(GCLOUD, bed.root, env={**variables, "CLOUDSDK_PYTHON_ARGS": "-mgcloud_server"}, stdin=PIPE)
        assert server.stdout.readline() == "ready\n", server.stderr.read()
        # A copy, because the checkout may be closed to the VMs' uid.
        for_vms = shutil.copytree(PYTHON_START, bed.root / "for-vms", ignore=shutil.ignore_patterns("__*"))
        os.chown(for_vms, UID, GID)
        yield {**variables, "BED_STARTS": bed.root}, {"PYTHONPATH": for_vms, "BED_STARTS": for_vms}
        assert not bed.counts, "a test's gcloud has used the server's surroundings"


@pytest.fixture
def bed(request, tunnel):
    with Bed(tunnel) as bed:
        if tunnel == "gcloud":
            bed.env["IAPSSH_TUNNEL"] = None  # it is the default
        # Ansible looks for results a thousand times a second, at a cost to the tests that run beside it.
        bed.env.update(PYTHONPATH=PYTHON_START, ANSIBLE_INTERNAL_POLL_INTERVAL=0.01)
        if not (request.node.get_closest_marker("plain_starts") or request.config.getoption("--plain-starts")):
            variables, bed.world.guest_variables = request.getfixturevalue("quick_starts")
            bed.env.update(variables)
            # OpenSSH's own choice, sntrup761, costs more than all the rest of a connection.
            bed.world.sshd_config = "KexAlgorithms curve25519-sha256,curve25519-sha256@libssh.org"
        bed.ansible_cfg()
        yield bed
        assert not bed.counts["violations"], "a client broke the relay protocol"
        assert not [name for name in bed.counts if name.startswith("refused ")], "something tried to leave the machine"


@pytest.fixture
def web(bed):
    """web-1, in the inventory, with the user's key enrolled."""
    vm = bed.world.add_vm("shop-prod", B, "web-1")
    bed.inventory([vm])
    bed.enrol()
    return vm


@pytest.fixture
def twins(bed):
    """web-1 in prod and in stage. ansible.cfg and gcloud's default both point at prod."""
    prod, stage = (bed.world.add_vm(project, B, "web-1", address="10.0.0.2") for project in ("shop-prod", "shop-stage"))
    bed.inventory([prod], "hosts")
    bed.inventory([stage], "stage")
    bed.configure({"core/project": "shop-prod", "compute/zone": B})
    bed.enrol()
    return prod, stage


@pytest.fixture
def unlike_pair(bed):
    """web-1 with its own user and port, and db-1 with OS Login in another zone."""
    web = bed.world.add_vm("shop-prod", B, "web-1", ports={2222: "ssh"})
    db = bed.world.add_vm("shop-prod", C, "db-1", metadata={"enable-oslogin": "TRUE"})
    bed.write("hosts", f"""
        web-1 zone={B} project=shop-prod ansible_user=deploy ansible_port=2222
        db-1 zone={C} project=shop-prod
        """)
    bed.env["IAPSSH_USERS"] = "deploy"
    return web, db
