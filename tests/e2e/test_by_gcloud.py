"""What gcloud applies to a call is honoured, or `gcloud compute ssh` opens the shared connection itself."""
import json
import os
import time

import pytest

from cloud.bed import ACCOUNT, NEW_GCLOUD, wait_until
from cloud.world import Profile
from helpers import B, fleet, landed, refusal
from key_lines import job, users_in

pytestmark = pytest.mark.only("gcloud")
ROBOT = "robot@shop-prod.iam.gserviceaccount.com"


def our_calls(bed):
    return [headers for headers in bed.world.calls if headers["User-Agent"].startswith("iapssh/")]


def started(bed):
    return [" ".join(start.split()[:2]) for start in bed.gcloud_starts()]


def wrap_gcloud(bed, line):
    bed.script(bed.bin / "gcloud", f'echo "$*" >> {bed.root}/gcloud.log; {line} {bed.gcloud} "$@"')


def doctor(bed, **options):
    report = json.loads(bed.run("iapssh", "doctor", "--json", "web-1", **options).stdout)
    return {check["check"]: check["detail"] for check in report["setup"] + report["hosts"][0]["checks"]}


@pytest.mark.parametrize("login", ["metadata", "os-login", "a credential file"])
def test_new_vms_take_one_start_each_and_one_more(bed, login):
    vms = fleet(bed, 4, **{"enable-oslogin": str(login == "os-login")})
    bed.env["GOOGLE_APPLICATION_CREDENTIALS"] = bed.service_account_file("nobody@shop-prod.iam.gserviceaccount.com")
    if "file" in login:
        bed.configure({"auth/access_token_file": None, "core/account": None})
        bed.env["CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE"] = bed.service_account_file(ROBOT)
    bed.run("iapssh", "init")
    assert landed(bed, "-f3") == sorted(vm.place for vm in vms)
    assert len(bed.gcloud_starts()) == 5 and sum(bed.world.writes.values()) == 1
    seen = {bed.world.tokens[headers["Authorization"].split()[1]] for headers in bed.world.calls}
    assert seen == {ROBOT if "file" in login else ACCOUNT}


@pytest.mark.only("gcloud", "native")
@pytest.mark.both
def test_headers_all_proxy_a_bundle_and_a_short_override_are_honoured(bed, tunnel):
    [vm] = fleet(bed, 1)
    bed.configure({"resource_policy/org_restriction_header": "b3Jn", "auth/authority_selector": "me",
                   "api_endpoint_overrides/compute": "https://www.googleapis.com/"})
    if tunnel == "native":  # gcloud's own tunnel would find neither
        bed.env.update(ALL_PROXY=bed.env.pop("HTTPS_PROXY"), SSL_CERT_FILE=bed.env["REQUESTS_CA_BUNDLE"])
        del bed.env["CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE"]
    assert bed.where("web-0") == vm.place and "compute ssh" not in started(bed)
    assert {(headers["X-Goog-Allowed-Resources"], headers["X-Goog-Iam-Authority-Selector"], headers["Host"])
            for headers in our_calls(bed)} == {("b3Jn", "me", "www.googleapis.com")}


@pytest.mark.plain_starts
@pytest.mark.parametrize("credentials", ["impersonation", "file"])
def test_what_a_wrapper_sets_is_honoured(bed, need, credentials):
    [vm] = fleet(bed, 1, **{"enable-oslogin": "TRUE"})
    hidden = {"CLOUDSDK_RESOURCE_POLICY_ORG_RESTRICTION_HEADER": "b3Jn"}
    if credentials == "file":
        bed.use_gcloud(need(NEW_GCLOUD))
        hidden.update(CLOUDSDK_AUTH_ACCESS_TOKEN_FILE="",
                      CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE=bed.service_account_file(ROBOT))
    else:
        bed.log_in()
        hidden["CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT"] = ROBOT
    hidden.update({name: bed.env.pop(name) for name in ("HTTPS_PROXY", "REQUESTS_CA_BUNDLE")})
    wrap_gcloud(bed, " ".join(f"{name}={value}" for name, value in hidden.items()) + " exec")
    assert bed.where("web-0") == vm.place and list(bed.world.profiles) == [ROBOT] and "compute ssh" not in started(bed)
    assert {headers["X-Goog-Allowed-Resources"] for headers in our_calls(bed)} == {"b3Jn"}


def test_a_property_that_only_gcloud_sees_leaves_the_login_to_it(bed):
    vms = fleet(bed, 2)
    bed.make_key()
    wrap_gcloud(bed, "CLOUDSDK_CORE_TRACE_TOKEN=abc exec")
    bed.run("iapssh", "init")
    bed.write("note", "hello")
    result = bed.playbook("- {hosts: all, gather_facts: false, tasks: [copy: {src: note, dest: ~/note}]}")
    assert [(bed.vm_home(vm) / "note").read_text() for vm in vms] == ["hello"] * 2
    assert started(bed) == ["config config-helper", "compute ssh", "compute ssh"] and len(bed.connections()) == 2
    assert "gcloud has enrolled the key" in result.stdout + result.stderr and sum(bed.world.writes.values()) == 1
    assert "because iapssh's own client does not support gcloud's property core/trace_token" in doctor(bed)["client"]
    assert "core/trace_token" in bed.run("iapssh", "keys", status=1).stderr
    assert not our_calls(bed)
    bed.run("iapssh", "close")
    assert not bed.connections()


@pytest.mark.plain_starts
def test_gcloud_takes_over_where_only_it_can_reach_google(bed, web):
    # As with a bundle that has been edited, or a wrapper that keeps iapssh's start script out.
    authority = [bed.env.pop(name) for name in ("REQUESTS_CA_BUNDLE", "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE")][0]
    wrap_gcloud(bed, f"REQUESTS_CA_BUNDLE={authority} CLOUDSDK_PYTHON_ARGS= exec")
    flag = "--iap-tunnel-insecure-disable-websocket-cert-check"
    assert bed.where(flag, "web-1") == bed.where(flag, "web-1") == web.place and bed.counts["tunnels"] == 1
    said = doctor(bed, status=None)
    assert "is not trusted" in said["key"] and "does not run iapssh's start script" in said["tools"]


def test_the_setting_makes_no_user_that_was_not_meant(bed):
    [vm] = fleet(bed, 1)
    bed.enrol("ops")
    key, vm.local_users["guest1"] = bed.own_key()
    bed.ansible_cfg(iapssh="login = gcloud\nusers = guest1")
    assert bed.where("ops@web-0") == bed.where("-i", key, "guest1@web-0") == vm.place
    assert "'users = guest1, dpeloy'" in refusal(bed, "dpeloy@web-0", "true")
    assert not bed.world.writes and not our_calls(bed) and f"compute.{vm.id} " in bed.known_hosts.read_text()
    payload = os.urandom(3_000_000)
    assert bed.run("iapssh", "web-0", "cat", input=payload).stdout == payload
    assert users_in(bed.world.projects["shop-prod"]) == ["ops", "ada"]


def test_plain_ssh_and_os_login_under_the_setting(bed):
    [vm] = fleet(bed, 1, **{"enable-oslogin": "TRUE"})
    bed.world.profiles[ACCOUNT] = Profile(["ada_x"])
    bed.ansible_cfg(iapssh="login = gcloud")
    assert "which gcloud enrols" in job(bed, "web-0")
    [expiry] = bed.world.profiles[ACCOUNT].keys.values()
    assert 2 * 3600 < expiry / 1e6 - time.time() <= 6 * 3600
    bed.make_key()
    bed.write(bed.home / ".ssh/config", bed.run("iapssh", "ssh-config", "--wildcard").stdout)
    for options in ([f"-L{bed.root}/forward:localhost:1"], []):
        assert bed.run("ssh", *options, "web-0.iap", "echo $USER $VM").stdout.split() == ["ada_x", vm.place]
    assert {connection["user"] for connection in bed.connections()} == {"ada_x"}


def test_a_call_that_gclouds_master_refuses_gets_a_tunnel_of_its_own(bed, web):
    web.sshd_config = "MaxSessions 1"
    bed.env["IAPSSH_LOGIN"] = "gcloud"
    assert bed.start("iapssh", "web-1", "echo in; sleep 600").stdout.readline() == "in\n"
    wait_until(lambda: "compute.4" in next(bed.state.glob("c/*.login")).read_text())
    assert bed.where("web-1") == web.place and bed.counts["tunnels"] == 2


def test_under_os_login_gcloud_logs_in_a_user_that_is_not_listed(bed, web):
    web.metadata["enable-oslogin"] = "TRUE"
    assert bed.run("iapssh", "--reuse=no", "anyone@web-1", "echo $USER").stdout == "ada_example_com\n"
    assert bed.world.writes == {"oslogin.import": 1} and not our_calls(bed)


def test_without_reuse_gcloud_is_execd_and_iapssh_calls_no_api(bed, web):
    bed.enrol("ops")
    bed.write("hosts", "web-1 project=shop-prod")
    for user in ("ada", "ops"):
        assert bed.where("--reuse=no", f"{user}@web-1") == web.place
        last = bed.gcloud_starts()[-1]
        assert f"compute ssh {user}@web-1 --project=shop-prod --zone={B} --tunnel-through-iap" in last
        assert ("--plain" in last) == (user == "ops")
    bed.run("iapscp", "--reuse=no", "hosts", "ops@web-1:")
    assert (bed.vm_home(web, "ops") / "hosts").exists() and bed.gcloud_starts()[-1].startswith("compute scp")
    assert not our_calls(bed) and not bed.world.writes
