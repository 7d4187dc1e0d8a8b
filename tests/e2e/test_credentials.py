"""Where the native tunnel's tokens come from."""
import json
import os
import re
import textwrap

import pytest

from cloud.bed import ACCOUNT, GCLOUD, NEW_GCLOUD
from cloud.certificates import service_account_key
from cloud.world import POOL
from helpers import B, echo, open_echo, qualified, refusal

native = pytest.mark.only("native")
ROBOT, DEPLOYER, VIA = (f"{name}@shop-prod.iam.gserviceaccount.com" for name in ("robot", "deployer", "via"))
PAT = f"principal://{POOL}/subject/pat"
IMPERSONATION = f"https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/{DEPLOYER}:generateAccessToken"


def user_file(bed, account="bob@example.com", path="user.json", **more):
    return bed.write(path, json.dumps({"type": "authorized_user", "client_id": "1", "client_secret": "client-secret",
                                       "refresh_token": "refresh:" + account, **more}))


def impersonating_file(bed):
    return bed.write("as.json", json.dumps({
        "type": "impersonated_service_account", "service_account_impersonation_url": IMPERSONATION, "delegates": [VIA],
        "source_credentials": json.loads(user_file(bed).read_text())}))


KINDS = {"service account": (lambda bed: bed.service_account_file(ROBOT), ROBOT),
         "user": (user_file, "bob@example.com"),
         "federation from a file": (lambda bed: bed.federated_file(), PAT),
         "federation from a URL": (lambda bed: bed.github_file(), PAT),
         "federation as a service account": (
             lambda bed: bed.github_file(service_account_impersonation_url=IMPERSONATION), DEPLOYER),
         "impersonation": (impersonating_file, DEPLOYER)}


def principal(bed, vm, *flags, **env):
    bed.run("iapssh", "proxy", *flags, qualified(vm), "7", input="", env=env)
    return bed.world.requests[-1]["principal"]


def login_check(bed, status=0, **env):
    report = json.loads(bed.run("iapssh", "doctor", "--json", "-i", "/dev/null", status=None, env=env).stdout)
    [check] = [check for check in report["setup"] if check["check"] == "login"]
    assert (check["status"] == "fail") == bool(status), check
    return check["detail"]


def use_metadata_server(bed):
    bed.world.controller_account = "vm@shop-prod.iam.gserviceaccount.com"
    bed.env.update(NO_GCE_CHECK=None, GCE_METADATA_HOST=f"127.0.0.1:{bed.emulator.plain_port}")


@native
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_file_without_gcloud(bed, web, kind):
    make, expected = KINDS[kind]
    bed.become_a_job()
    bed.env["GOOGLE_APPLICATION_CREDENTIALS"] = path = make(bed)
    web.metadata["enable-oslogin"] = "TRUE"
    if expected == PAT:
        assert "Set CLOUDSDK_CORE_ACCOUNT to its principal://" in refusal(bed, qualified(web), "true")
        bed.env["CLOUDSDK_CORE_ACCOUNT"] = PAT
        bed.counts.clear()
    result = bed.run("iapssh", "--log-level=debug", qualified(web), "echo $VM")
    assert result.stdout.strip() == web.place and list(bed.world.profiles) == [expected]
    assert (bed.counts["oslogin.sign"], bed.counts["oslogin.import"]) == ((1, 0) if "federation" in kind else (0, 1))
    assert bed.connections()[0]["account"] == expected and bed.counts["token"] + bed.counts["sts"] == 1
    assert not re.search("secret|PRIVATE KEY|refresh:|eyJ", result.stderr + "".join(bed.processes().values()))
    assert login_check(bed) == f"{expected}, from {path} (GOOGLE_APPLICATION_CREDENTIALS)"


@native
@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_real_gcloud_gets_the_same_token_from_that_file(bed, need, kind):
    make, expected = KINDS[kind]
    bed.configure({"auth/access_token_file": None, "core/account": None})
    token = bed.run(need(NEW_GCLOUD), "auth", "print-access-token", f"--credential-file-override={make(bed)}").stdout
    assert bed.world.tokens[token.strip()] == expected


def with_gclouds_libraries(bed, need, program, *arguments):
    [libraries] = need(NEW_GCLOUD).parents[1].glob("share/google-cloud-sdk-*/lib/third_party")
    return bed.run(NEW_GCLOUD.with_name("python3"), "-B", "-c", textwrap.dedent(program), *arguments,
                   env={"PYTHONPATH": libraries, "NO_PROXY": "127.0.0.1"}).stdout.split()


@native
def test_gclouds_own_library_accepts_the_metadata_server(bed, need):
    use_metadata_server(bed)
    account, token = with_gclouds_libraries(bed, need, """
        from google.auth import compute_engine
        from google.auth.transport.requests import Request
        credentials = compute_engine.Credentials()
        credentials.refresh(Request())
        print(credentials.service_account_email, credentials.token)
        """)
    assert account == bed.world.tokens[token] == bed.world.controller_account


@native
def test_gclouds_own_library_learns_the_owner_of_a_token(bed, need):
    assert with_gclouds_libraries(bed, need, """
        import os, sys, types, httplib2
        from apitools.base.py.credentials_lib import GetUserinfo
        http = httplib2.Http(ca_certs=os.environ["REQUESTS_CA_BUNDLE"])
        print(GetUserinfo(types.SimpleNamespace(access_token=sys.argv[1]), http)["email"])
        """, bed.world.issue_token("bob@example.com")) == ["bob@example.com"]


@native
def test_the_order_of_sources(bed, web):
    use_metadata_server(bed)
    bed.log_in()
    usual = user_file(bed, "usual@example.com", bed.home / ".config/gcloud/application_default_credentials.json")
    env = {"CLOUDSDK_AUTH_ACCESS_TOKEN": bed.world.issue_token("token@example.com"),
           "CLOUDSDK_AUTH_ACCESS_TOKEN_FILE": bed.write("token", bed.world.issue_token("file@example.com")),
           "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE": bed.service_account_file(DEPLOYER),
           "CLOUDSDK_CORE_ACCOUNT": ACCOUNT, "GOOGLE_APPLICATION_CREDENTIALS": bed.service_account_file(ROBOT)}
    bed.configure({"core/account": None})
    seen = [principal(bed, web, **dict(list(env.items())[start:])) for start in range(len(env) + 1)]
    assert seen == ["token@example.com", "file@example.com", DEPLOYER, ACCOUNT, ROBOT, "usual@example.com"]
    assert not bed.counts["metadata server"] and len(bed.gcloud_starts()) == 1
    usual.unlink()
    assert principal(bed, web) == bed.world.controller_account
    assert login_check(bed) == f"{bed.world.controller_account}, from the metadata server"


@native
def test_a_gcloud_that_is_logged_in_as_its_vm_comes_before_default_credentials(bed, web):
    answer = json.dumps({"credential": {"access_token": bed.world.issue_token("vm@example.com")}})
    bed.script(bed.bin / "gcloud", f"echo '{answer}'")  # the real one would look for a metadata server
    bed.configure({"auth/access_token_file": None, "core/account": None})
    env = {"GOOGLE_APPLICATION_CREDENTIALS": bed.service_account_file(ROBOT)}
    assert principal(bed, web, **env) == ROBOT
    bed.write(bed.home / ".config/gcloud/gce", "True")
    assert principal(bed, web, CLOUDSDK_CORE_CHECK_GCE_METADATA=None, **env) == "vm@example.com"


@native
def test_the_metadata_server_is_asked_directly_and_only_when_allowed(bed, web):
    bed.become_a_job()
    use_metadata_server(bed)
    assert "there are no Google credentials" in refusal(bed, qualified(web), "true", env={"NO_GCE_CHECK": "true"})
    assert not bed.counts["metadata server"]
    bed.world.controller_account = None
    assert "no service account for this VM" in refusal(bed, qualified(web), "true")
    use_metadata_server(bed)
    assert principal(bed, web, f"--impersonate-service-account={VIA},{DEPLOYER}") == DEPLOYER
    assert bed.world.impersonations == [[bed.world.controller_account, VIA, DEPLOYER]]


@native
def test_a_broken_file_is_named_and_nothing_else_is_tried(bed, web):
    bed.become_a_job()
    use_metadata_server(bed)
    user_file(bed, path=bed.home / ".config/gcloud/application_default_credentials.json")
    good = bed.service_account_file(ROBOT).read_text()
    key = json.loads(good)["private_key"]
    path = bed.work / "given.json"
    for content, words in [
            (None, "cannot be read: No such file"), (b"", "is empty"), (good[:900].encode(), "is not a JSON object"),
            (good.encode("utf-16"), "in UTF-8"), (b" " * (2 << 20), "limit of 1 MiB"), (b"{}", "has no 'type'"),
            ({"client_email": 1}, "has no 'client_email'"), ({"private_key": key.replace("\n", "\\n")}, "line breaks"),
            ({"private_key": service_account_key("another")}, "invalid_grant: Invalid JWT Signature"),
            ({"type": "gdch_service_account"}, "the type gdch_service_account, which only gcloud reads"),
            (bed.federated_file(credential_source={"environment_id": "aws1"}).read_bytes(), "federation from AWS"),
            (bed.federated_file(credential_source={"file": "gone"}).read_bytes(), "names gone, which cannot be read"),
            (bed.github_file(audience="//other").read_bytes(), "does not accept (hidden)")]:
        if content is not None:
            path.write_bytes(json.dumps({**json.loads(good), **content}).encode() if type(content) is dict else content)
        message = refusal(bed, qualified(web), "true", env={"GOOGLE_APPLICATION_CREDENTIALS": path})
        assert words in message and str(path) in message and not re.search("secret|" + key.split()[4][:20], message)
    message = refusal(bed, qualified(web), "true", env={"GOOGLE_APPLICATION_CREDENTIALS": good})
    assert "its content, not as a path" in message and "PRIVATE" not in message
    assert not bed.world.requests and not bed.counts["metadata server"] and not bed.counts["token"]

    path.write_bytes(b"\xef\xbb\xbf" + json.dumps(json.loads(good), indent=2).replace("\n", "\r\n").encode() + b"\r\n")
    assert principal(bed, web, GOOGLE_APPLICATION_CREDENTIALS=os.path.relpath(path, bed.work)) == ROBOT


@native
def test_another_kind_goes_to_gcloud_and_another_universe_not_to_google(bed, web):
    bed.configure({"auth/access_token_file": None, "core/account": None})
    answer = {"version": 1, "success": True, "token_type": "urn:ietf:params:oauth:token-type:jwt", "id_token": "pat"}
    program = bed.script("idp", f"echo '{json.dumps(answer)}'")
    path = bed.federated_file(credential_source={"executable": {"command": str(program)}})
    env = {"GOOGLE_APPLICATION_CREDENTIALS": path, "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES": "1"}
    assert principal(bed, web, **env) == PAT and "print-access-token" in bed.gcloud_starts()[0]
    bed.become_a_job()
    bed.counts.clear()
    env = {"GOOGLE_APPLICATION_CREDENTIALS": bed.service_account_file(ROBOT, universe_domain="example.test")}
    assert "the universe example.test" in refusal(bed, qualified(web), "true", env=env) and not bed.counts["proxied"]


@pytest.mark.both
def test_the_file_that_githubs_action_names(bed, web):
    bed.configure({"auth/access_token_file": None, "core/account": None})
    bed.env["CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE"] = bed.service_account_file(ROBOT)
    assert bed.where("web-1") == web.place and login_check(bed).startswith(ROBOT)
    assert "Host web-1" in bed.run("iapssh", "ssh-config").stdout


@pytest.mark.only("gcloud")
def test_the_default_tunnel_points_at_a_file_that_gcloud_ignores(bed, web):
    bed.configure({"auth/access_token_file": None, "core/account": None})
    bed.env["GOOGLE_APPLICATION_CREDENTIALS"] = path = bed.service_account_file(ROBOT)
    for message in (refusal(bed, "web-1", "true"), login_check(bed, 1)):
        assert "not logged in" in message and str(path) in message and "tunnel = native" in message
    assert not bed.counts["token"]


@native
@pytest.mark.slow
def test_who_pays_for_the_api_calls(bed, web):
    def payers(*program, **env):
        bed.world.payers.clear()
        bed.run(*program or ("iapssh", "ls", "--project=shop-prod"), env=env)
        return bed.world.payers

    bed.log_in()
    bed.configure({"core/project": "shop-prod"})
    theirs = GCLOUD, "compute", "instances", "describe", "web-1", f"--zone={B}"
    for value, expected in (("bills", "bills"), ("CURRENT_PROJECT", "shop-prod"), ("LEGACY", None)):
        env = {"CLOUDSDK_BILLING_QUOTA_PROJECT": value}
        assert payers(**env) == payers(*theirs, **env) == {expected}
    env = {"CLOUDSDK_BILLING_QUOTA_PROJECT": "CURRENT_PROJECT",
           "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE": bed.service_account_file(ROBOT)}
    assert payers(**env) == payers(*theirs, **env) == {None}
    bed.become_a_job()
    bed.env["GOOGLE_APPLICATION_CREDENTIALS"] = user_file(bed, quota_project_id="from-file")
    assert payers() == {"from-file"}
    echo(open_echo(bed, web), b"x")
    assert "X-Goog-User-Project" not in bed.world.requests[-1]["headers"]
