import json
import shlex

import pytest

from cloud.bed import ACCOUNT, THREE_LINES
from helpers import B, C, expire_login

LINKS = ["vm", "permissions", "tunnel", "firewall", "key", "command"]
TUNNEL = "iap.tunnelInstances.accessViaIAP"


@pytest.fixture(autouse=True)
def changes_nothing(bed):
    yield
    assert not bed.world.writes


def doctor(bed, *arguments, status=1, **options):
    report = json.loads(bed.run("iapssh", "doctor", "--json", *arguments, status=status, **options).stdout)
    assert report["ok"] == (status == 0)
    return {name: {check["check"]: check for check in checks} for name, checks in
            [("setup", report["setup"])] + [(host["host"], host["checks"]) for host in report["hosts"]]}


def broken(checks):
    return [name for name, check in checks.items() if check["status"] == "fail"]


def test_a_healthy_host(bed, web, tunnel):
    lines = bed.run("iapssh", "doctor", "web-1").stdout.splitlines()
    assert [line.split()[:2] for line in lines if line.startswith("  ")] == [
        ["ok", name] for name in ["tools", "ansible.cfg", "login", "client", "inventory", *LINKS]
    ] + [["ok", "native"], ["$", "iapssh"]] * (tunnel == "gcloud")
    assert "OpenSSH_" in lines[1] and "Google Cloud SDK" in lines[1] and "\x1b" not in "".join(lines)
    assert "Google recommends OS Login" in next(line for line in lines if line.split()[1:2] == ["key"])


def test_all_names_each_hosts_broken_link(bed, web):
    def add(name, **more):
        return bed.world.add_vm("shop-prod", C, name, **more)

    bed.inventory([web, add("stopped", status="TERMINATED"), add("walled", ports={}), add("deaf", refuses_keys=True),
                   add("new", metadata={"block-project-ssh-keys": "true"}), add("gone")])
    bed.world.vms.pop()
    report = doctor(bed, "--all")
    assert {host: broken(checks) for host, checks in report.items()} == {
        "setup": [], "web-1": [], "stopped": ["vm"], "walled": ["firewall"], "deaf": ["command"], "new": [],
        "gone": ["vm"]}
    assert report["stopped"]["vm"]["fix"] == [f"gcloud compute instances start stopped --project=shop-prod --zone={C}"]
    rule, tag = report["walled"]["firewall"]["fix"][:2]
    assert rule.endswith("--network=default --allow=tcp:22 --source-ranges=35.235.240.0/20 --target-tags=allow-iap-22")
    assert tag == f"gcloud compute instances add-tags walled --project=shop-prod --zone={C} --tags=allow-iap-22"
    assert (report["new"]["key"]["status"], report["new"]["command"]["status"]) == ("warn", "skip")
    assert all(check["fix"] for checks in report.values() for check in checks.values() if check["status"] == "fail")


def test_every_missing_permission_in_one_go(bed, web):
    web.metadata["enable-oslogin"] = "true"
    web.service_account = "app@shop-prod.iam.gserviceaccount.com"
    missing = [TUNNEL, "compute.instances.osLogin", "iam.serviceAccounts.actAs", "compute.instances.osAdminLogin"]
    bed.world.deny(*missing, "compute.instances.setMetadata")
    checks = doctor(bed, "web-1")["web-1"]
    assert broken(checks) == ["permissions", "tunnel"] and checks["permissions"]["missing"] == missing
    assert "may just need time" in checks["permissions"]["detail"]
    assert checks["permissions"]["fix"][0] == (
        f"gcloud projects add-iam-policy-binding shop-prod --member=user:{ACCOUNT} "
        "--role=roles/iap.tunnelResourceAccessor "
        f"""'--condition=title=iap-web-1,expression=destination.ip == "{web.address}" && destination.port == 22'""")
    assert checks["permissions"]["fix"][1] == (
        f"gcloud compute instances add-iam-policy-binding web-1 --project=shop-prod --zone={B} --member=user:{ACCOUNT} "
        "--role=roles/compute.osLogin")
    assert shlex.split(checks["permissions"]["fix"][2])[1:5] == [
        "iam", "service-accounts", "add-iam-policy-binding", web.service_account]


def test_someone_with_no_permission_at_all(bed, web):
    everything = [line.split()[0] for line in bed.run("iapssh", "doctor", "--permissions").stdout.splitlines()[1:]]
    bed.world.deny(*everything)
    missing = doctor(bed, "web-1")["web-1"]["permissions"]["missing"]
    assert {TUNNEL, "compute.instances.get", "compute.projects.get", "compute.instances.osLogin",
            "compute.projects.setCommonInstanceMetadata", "iam.serviceAccounts.actAs"} <= set(missing)


@pytest.mark.slow
def test_real_gcloud_takes_each_fix_as_far_as_an_api(bed, web):
    web.metadata["enable-oslogin"], web.ports = "true", {}
    fixes = doctor(bed, "web-1")["web-1"]["firewall"]["fix"][:2]  # the rest open the serial console
    bed.world.deny(TUNNEL, "compute.instances.osLogin")
    fixes += doctor(bed, "web-1")["web-1"]["permissions"]["fix"]
    assert len(fixes) == 4
    for fix in fixes:
        asked = bed.counts["proxied"]
        bed.run("sh", "-c", fix, status=1)  # 2 is for bad usage; the emulator has none of these methods
        assert bed.counts["proxied"] > asked


def test_a_grant_on_the_vm_that_iap_has_not_seen_yet(bed, web):
    bed.world.granted_on_vm_only.add(TUNNEL)
    web.refusals = [4033]
    checks = doctor(bed, "web-1")["web-1"]
    assert broken(checks) == ["tunnel"] and "may just need time" in checks["tunnel"]["detail"]


def test_a_projects_keys_need_act_as_on_the_project(bed, web):
    web.service_account = "app@shop-prod.iam.gserviceaccount.com"
    bed.world.projects["shop-prod"].clear()
    bed.world.granted_on_vm_only.add("iam.serviceAccounts.actAs")
    bed.world.deny("compute.instances.setMetadata")
    check = doctor(bed, "web-1")["web-1"]["permissions"]
    assert "lacks iam.serviceAccounts.actAs on the project" in check["detail"]
    assert check["fix"] == [f"gcloud projects add-iam-policy-binding shop-prod --member=user:{ACCOUNT} "
                            "--role=roles/iam.serviceAccountUser"]


@pytest.mark.parametrize("arguments", [["web-1"], ["--all"], ["-i", "/dev/null", "--project=shop-prod", "web-1"]])
def test_a_first_day_ends_with_a_block_for_an_administrator(bed, web, arguments):
    bed.write("hosts", "web-1 project=shop-prod\nweb-2 project=shop-prod")
    bed.world.deny(*[line.split()[0] for line in bed.run("iapssh", "doctor", "--permissions").stdout.splitlines()[1:]])
    printed = bed.run("iapssh", "doctor", "--wait=0", *arguments, status=1).stdout
    block = printed.split("Send this to an administrator:\n\n")[1]
    assert block.startswith(f"# {ACCOUNT} needs these roles in shop-prod")
    bed.script("admin/gcloud", 'echo "$3 $4 $5"')
    granted = bed.run("sh", "-e", input=block, env={"PATH": f"{bed.work}/admin:/bin"}).stdout.splitlines()
    assert sorted(granted) == [f"shop-prod --member=user:{ACCOUNT} --role=roles/{role}" for role in (
        "compute.instanceAdmin.v1", "compute.osAdminLogin", "compute.osLogin", "compute.viewer",
        "iam.serviceAccountUser", "iap.tunnelResourceAccessor")]


def test_another_hosts_refusal_is_no_failure_of_this_one(bed, web):
    bed.write("hosts", f"web-1 zone={B} project=shop-prod\nlost zone={B}")
    assert doctor(bed, "web-1", status=0)["setup"]["inventory"]["status"] == "warn"
    assert broken(doctor(bed)["setup"]) == ["inventory"]


def test_login_and_inventory(bed, web):
    assert "Did you mean web-1?" in doctor(bed, "web1")["web1"]["inventory"]["detail"]
    expire_login(bed, web)
    bed.script("hosts", "exit 1")
    checks = doctor(bed, f"web-1.{B}.shop-prod")["setup"]
    assert broken(checks) == ["login", "inventory"] and checks["login"]["fix"] == ["gcloud auth login"]


@pytest.mark.only("native")
@pytest.mark.parametrize("old, new, words", [
    ("sftp_executable = iapsftp\n", "", "plain sftp would dial outside IAP"),
    ("iapscp", "iapssh", "iapssh is used twice"),
    ("iapssh", "/opt/nowhere/iapssh", "which Ansible will not find")])
def test_ansible_cfg(bed, old, new, words):
    bed.write("ansible.cfg", THREE_LINES.replace(old, new))
    check = doctor(bed)["setup"]["ansible.cfg"]
    assert words in check["detail"] and check["fix"] == ["iapssh init"]
