"""The shortcuts of python_start change nothing that a caller sees."""
import signal
from subprocess import PIPE

import pytest

from cloud.bed import GCLOUD
from helpers import B, echo, planned

pytestmark = pytest.mark.only("gcloud")
PLAINLY = {"BED_STARTS": None}
# Says whether gcloud was imported before it was asked to run.
PROBE = {"CLOUDSDK_PYTHON_ARGS": "-cprint('surface'in(__import__('sys').modules))"}


@pytest.fixture(autouse=True)
def with_shortcuts(bed):
    if "BED_STARTS" not in bed.env:
        pytest.skip("--plain-starts")


def outcome(bed, *argv, **options):
    result = bed.run(*argv, status=None, **options)
    return result.returncode, result.stdout, result.stderr


def test_gcloud_is_forked_only_where_that_is_the_same(bed):
    assert bed.run(GCLOUD, "version", env=PROBE).stdout == "True\n"
    assert bed.run(GCLOUD, "compute", "ssh", env=PROBE).stdout == "False\n"
    assert bed.run(GCLOUD, "version", env={**PROBE, "PYTHONUNBUFFERED": 1}).stdout == "False\n"
    for name in ("GCE_METADATA_HOST", "GCE_METADATA_ROOT", "GCE_METADATA_IP"):
        assert bed.run(GCLOUD, "version", env={**PROBE, name: "127.0.0.1"}).stdout == "False\n"


def test_a_forked_gcloud_answers_as_a_plain_one(bed):
    bed.configure({"core/project": "shop-prod"})
    for words, status in ((["config", "config-helper", "--format=json"], 0), (["config", "list", "--no-such"], 2)):
        forked = outcome(bed, GCLOUD, *words, env={"CLOUDSDK_COMPUTE_ZONE": B})
        assert forked == outcome(bed, GCLOUD, *words, env={"CLOUDSDK_COMPUTE_ZONE": B, **PLAINLY})
        assert forked[0] == status


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_forked_gcloud_ends_with_the_process_that_was_started(bed, web, number):
    tunnel = bed.start(GCLOUD, "compute", "start-iap-tunnel", "--listen-on-stdin", "web-1", "7", f"--zone={B}",
                       "--project=shop-prod", stdin=PIPE, text=False)
    echo(tunnel, b"hello")
    tunnel.send_signal(number)
    assert tunnel.wait() == -number and tunnel.stdout.read() == b""


def test_a_remembered_inventory_follows_its_files(bed):
    for name, text in (("hosts", "web-1 project=shop-a"), ("hosts", "web-1 project=shop-b"),
                       ("host_vars/web-1", "project: shop-c"), ("host_vars/web-1", "project: shop-d")):
        bed.write(name, text)
        assert planned(bed, f"--zone={B}", "web-1") == f"{text[-6:]}/{B}/web-1"
