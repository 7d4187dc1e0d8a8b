"""What iapssh does about gcloud's tunnel: its deadlock, and the trial of the other tunnel."""
import json
import os
import subprocess

import pytest

from cloud.bed import GCLOUD, NEW_GCLOUD

pytestmark = [pytest.mark.only("gcloud"), pytest.mark.plain_starts]
# With these a stall ends the call, and is not waited out.
WATCHED = ["iapssh", "-oServerAliveInterval=4", "-oServerAliveCountMax=4", "web-1"]


def echo(bed, size):
    payload = os.urandom(size)
    assert bed.run(*WATCHED, "cat", input=payload).stdout == payload


def download(bed, size):
    call = bed.start(*WATCHED, f"head -c {size} /dev/zero", text=False)
    assert int(subprocess.check_output(["wc", "-c"], stdin=call.stdout)) == size, call.stderr.read()
    bed.finish(call)


def test_a_few_large_transfers_do_not_stall(bed, web):
    for _ in range(3):
        echo(bed, 10_000_000)
    download(bed, 100_000_000)
    assert bed.counts["tunnels"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("transfer, size", [(echo, 10_000_000), (download, 200_000_000)])
@pytest.mark.parametrize("gcloud", [GCLOUD, NEW_GCLOUD], ids=["installed", "newest"])
def test_twenty_do_not_either(bed, web, need, gcloud, transfer, size):
    need(NEW_GCLOUD)
    bed.use_gcloud(gcloud)
    for _ in range(20):
        transfer(bed, size)
    assert bed.counts["tunnels"] == 1


def test_no_module_comes_from_the_current_folder_and_the_users_python_arguments_stay(bed, web):
    for name in ("queue", "runpy", "typing"):
        bed.write(f"{name}.py", "raise SystemExit(9)")
    proxy = ["iapssh", "proxy", "--wait=0", web.path, "22"]
    said = bed.run(*proxy, env={"CLOUDSDK_PYTHON_ARGS": "-X no_such_option -W ignore"}, input="SSH-2.0-x\r\n")
    assert bed.counts["tunnels"] == 1, said.stderr
    own = bed.write(bed.root / "own.py", "import sys; print(sys.argv[1:], flush=True)")
    assert "exec(" not in bed.run(*proxy, env={"CLOUDSDK_PYTHON_ARGS": own}, input="").stdout.split("gcloud.py")[-2]


@pytest.mark.parametrize("wrapper", [
    'exec env -i $(env | grep -E "^(HOME|PATH|HTTPS_PROXY|NO_GCE|NSS_|LD_)") ${CLOUDSDK}',
    'CLOUDSDK_PYTHON_ARGS="$CLOUDSDK_PYTHON_ARGS -W ignore -B" exec'],
    ids=["passes on little", "appends"])
def test_the_start_script_runs_under_a_wrapper(bed, web, wrapper):
    kept = " ".join(f'"{name}=${name}"' for name in [*bed.env, "CLOUDSDK_PYTHON_ARGS", "CLOUDSDK_IAPSSH_START"]
                    if name.startswith("CLOUDSDK_"))
    bed.script(bed.bin / "gcloud", f'{wrapper.replace("${CLOUDSDK}", kept)} {GCLOUD} "$@"')
    echo(bed, 1_000_000)
    assert json.loads(bed.run("iapssh", "doctor", "--json").stdout)["setup"][0]["status"] == "ok"


def test_doctor_tries_the_native_tunnel(bed, web):
    def trial(*flags):
        return json.loads(bed.run("iapssh", "doctor", "--json", *flags, "web-1").stdout)["hosts"][0]["checks"][-1]

    config = (bed.work / "ansible.cfg").read_text()
    check = trial()
    assert [check["check"], check["status"], check["fix"]] == ["native", "ok", ["iapssh init --tunnel=native"]]
    assert "iapssh/" in bed.world.requests[-1]["headers"]["User-Agent"]
    assert not bed.world.writes and (bed.work / "ansible.cfg").read_text() == config
    assert trial("--iap-tunnel-insecure-disable-websocket-cert-check")["status"] == "skip"
