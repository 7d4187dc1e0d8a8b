"""The portable archive. scripts/test-packages builds it and runs these."""
import re
import shutil
import subprocess

import pytest
import yaml

from cloud.bed import ANSIBLE, PROGRAMS, SOURCE, TOOLS, Bed
from cloud.certificates import Authority
from cloud.demo import greeted, stage_example

[ARCHIVE] = SOURCE.glob("build/portable/iapssh-*.tar.gz")
DEPLOYER = "deployer@shop-prod.iam.gserviceaccount.com"
ALL = ["web-1", "web-2", "db-1"]


@pytest.fixture
def bed():
    """A job with no iapssh yet."""
    with Bed("") as bed:
        bed.become_a_job()
        bed.env["PATH"] = bed.env["PATH"].replace(f"{PROGRAMS}:", "")
        yield bed


@pytest.fixture
def prefix(bed):
    (prefix := bed.root / "usr").mkdir()
    bed.run("tar", "-xzf", ARCHIVE, "-C", prefix, "--strip-components=1")
    bed.env["PATH"] = f"{prefix}/bin:{bed.env['PATH']}"
    return prefix


def reach_vm(bed, *iapssh, **options):
    vm = bed.world.add_vm("shop-prod", "europe-west1-b", "web-1")
    bed.env["GOOGLE_APPLICATION_CREDENTIALS"] = bed.service_account_file(DEPLOYER)
    return bed.run(*iapssh, "proxy", "--tunnel=native", vm.path, "7", input="hello", **options)


def test_it_needs_only_glibc_2_28_and_runs_on_that(bed, prefix):
    headers = bed.run("objdump", "-p", prefix / "bin/iapssh").stdout
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 28 and not re.search("RPATH|RUNPATH", headers)
    assert {name.split(".so")[0] for name in re.findall(r"NEEDED +(\S+)", headers)} <= {
        "libc", "libm", "libdl", "librt", "libpthread", "ld-linux-x86-64"}
    [old] = TOOLS.glob("portable/*/sysroot/lib64")
    assert "version 2.28" in bed.run(old / "ld-linux-x86-64.so.2", old / "libc.so.6", env={"LD_PRELOAD": None}).stdout
    assert reach_vm(bed, old / "ld-linux-x86-64.so.2", "--library-path", old, prefix / "bin/iapssh",
                    env={"LD_PRELOAD": None}).stdout == "hello"


@pytest.mark.parametrize("bundle", ["ssl/certs/ca-certificates.crt", "pki/tls/certs/ca-bundle.crt", None])
def test_it_finds_the_authorities_of_debian_and_red_hat(bed, prefix, bundle):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
        pytest.skip("this needs a mount namespace")
    (etc := bed.root / "etc").mkdir()
    if bundle:
        bed.write(etc / bundle, bed.emulator.authority.pem.decode())
        bed.write(etc / "ssl/certs/0badcafe.0", Authority().pem.decode())  # an extra one must not hide the bundle
    result = reach_vm(bed, "unshare", "-rm", "sh", "-c", f'mount -n --bind {etc} /etc && exec iapssh "$@"', "sh",
                      env={"SSL_CERT_FILE": None}, status=0 if bundle else 255)
    assert result.stdout == "hello" if bundle else "Install ca-certificates" in result.stderr


@pytest.mark.parametrize("with_key", [True, False])
def test_the_awx_example(bed, prefix, with_key):
    steps = yaml.safe_load((SOURCE / "examples/awx/execution-environment.yml").read_text())["additional_build_steps"]
    bed.env.update(step[4:].split("=") for step in steps["append_final"] if step.startswith("ENV "))
    bed.env.update(GOOGLE_APPLICATION_CREDENTIALS=bed.service_account_file(DEPLOYER), AWX_PRIVATE_DATA_DIR="/runner",
                   ANSIBLE_CONNECTION_PLUGINS=prefix / "share/ansible/plugins/connection")  # where /usr would be
    folder = stage_example(bed, "static-inventory")
    (folder / "ansible.cfg").unlink()
    project = bed.world.projects["shop-prod"]
    project["ssh-keys"] = "deploy:" + bed.start_agent() if with_key else ""
    # AWX always passes a user.
    bed.run(ANSIBLE["2.20"] / "ansible-playbook", "-u", "deploy", "-i", "hosts.ini", "../site.yml", cwd=folder)
    assert greeted(bed, "deploy") == ALL and bool(bed.world.writes) != with_key
    assert re.findall(r"^\w+", project["ssh-keys"], re.M) == ["deploy"]


def test_the_github_example(bed):
    job = yaml.safe_load((SOURCE / "examples/github-actions/deploy.yml").read_text())["jobs"]["deploy"]
    stage_example(bed, "static-inventory")
    bed.world.projects["shop-prod"]["enable-oslogin"] = "TRUE"
    credentials = bed.github_file(service_account_impersonation_url=(
        f"https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/{DEPLOYER}:generateAccessToken"))
    bed.env.update(job["env"], CI="true", RUNNER_TEMP=bed.root, GITHUB_PATH=bed.root / "path",
                   ARCHIVE=f"file://{shutil.copy(ARCHIVE, bed.root)}", GOOGLE_APPLICATION_CREDENTIALS=credentials,
                   CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE=credentials, CLOUDSDK_CORE_PROJECT="shop-prod")
    for step in job["steps"][2:]:
        bed.run("bash", "-eo", "pipefail", "-c", step["run"], cwd=bed.work / step.get("working-directory", ""))
        bed.env["PATH"] = f"{(bed.root / 'path').read_text().strip()}:{bed.env['PATH']}"
    assert greeted(bed, bed.world.profiles[DEPLOYER].users[0]) == ALL and not bed.world.profiles[DEPLOYER].keys
