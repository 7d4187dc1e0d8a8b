import itertools
from pathlib import Path

import pytest

from cloud.bed import ANSIBLE, Bed
from helpers import B, C

TUNNELS = ["gcloud", "native"]


def pytest_generate_tests(metafunc):
    if "tunnel" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("only")
        tunnels = only.args if only else TUNNELS
        if "version" not in metafunc.fixturenames:
            metafunc.parametrize("tunnel", tunnels)
        else:
            # Each tunnel and each Ansible once, unless the test asks for all four pairs.
            usual = list(zip(tunnels, ANSIBLE))
            pairs = itertools.product(tunnels, ANSIBLE) if metafunc.definition.get_closest_marker("all_pairs") else usual
            metafunc.parametrize("tunnel, version", indirect=["version"], argvalues=[
                pytest.param(*pair, marks=() if pair in usual else pytest.mark.slow) for pair in pairs])


@pytest.fixture
def version(request, need):
    need(ANSIBLE[request.param] / "ansible-playbook")
    return request.param


@pytest.fixture
def bed(tunnel):
    with Bed(tunnel) as bed:
        bed.env["PYTHONPATH"] = Path(__file__).with_name("python_start")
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
def unlike_pair(bed):
    """web-1 with its own user and port, and db-1 with OS Login in another zone."""
    web = bed.world.add_vm("shop-prod", B, "web-1", ports={2222: "ssh"})
    db = bed.world.add_vm("shop-prod", C, "db-1", metadata={"enable-oslogin": "TRUE"})
    bed.write("hosts", f"""
        web-1 zone={B} project=shop-prod ansible_user=deploy ansible_port=2222
        db-1 zone={C} project=shop-prod
        """)
    return web, db
