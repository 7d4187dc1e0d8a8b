"""Native mode: tokens, reads of the APIs, TLS, proxies, and what it leaves to gcloud."""
import json
import struct
import time

import pytest

from cloud.bed import ACCOUNT, PROGRAMS
from cloud.certificates import Authority
from cloud.server import GOOGLE_HOSTS
from helpers import B, echo, fleet, landed, open_echo, qualified, refusal

pytestmark = pytest.mark.only("native")


def fresh(bed, vm, *flags, **options):
    """Lands on a new connection."""
    return bed.where("--reuse=no", *flags, qualified(vm), **options) == vm.place


@pytest.mark.parametrize("os_login", ["false", "true"])
def test_a_fleet_shares_one_token_project_and_profile(bed, os_login):
    vms = fleet(bed, 12, **{"enable-oslogin": os_login})
    bed.enrol()
    bed.enrol_os_login("ada_example_com")
    bed.log_in()
    assert len(landed(bed, "-f12")) == len(vms)
    assert [start.split()[1] for start in bed.gcloud_starts()] == ["config-helper"]
    assert (bed.counts["instances.get"], bed.counts["projects.get"]) == (12, 1)
    assert bed.counts["oslogin.get"] == (os_login == "true") and not bed.world.writes


def test_a_given_token_needs_no_gcloud(bed, web):
    for program in ("ssh", "ssh-keygen"):
        (bed.root / program).symlink_to(f"/usr/bin/{program}")
    env = {"PATH": f"{bed.root}:{PROGRAMS}"}
    assert fresh(bed, web, env=env)
    assert fresh(bed, web, env={**env, "CLOUDSDK_AUTH_ACCESS_TOKEN": bed.world.issue_token("ci@example.com")})
    assert [request["principal"] for request in bed.world.requests] == [ACCOUNT, "ci@example.com"]


def test_a_401_refreshes_once(bed, web):
    bed.log_in()
    assert fresh(bed, web)
    for call in (lambda: fresh(bed, web), lambda: echo(open_echo(bed, web), b"x") is None):
        starts = len(bed.gcloud_starts())
        bed.world.tokens.clear()
        assert call() and len(bed.gcloud_starts()) == starts + 1
    bed.world.tokens = type("Forgetful", (dict,), {"get": lambda *_: None})()
    assert "has expired or was revoked" in refusal(bed, qualified(web), "true")
    assert len(bed.gcloud_starts()) == 4


def test_4004_resumes_with_a_fresh_token(bed, web):
    bed.log_in()
    bed.faults.cuts_up, bed.faults.cut_code = [3], 4004
    echo(open_echo(bed, web), b"hello world")
    first, second = (request["headers"]["Authorization"] for request in bed.world.requests)
    assert first != second


def test_a_token_is_renewed_before_it_expires(bed, web):
    bed.faults.token_lifetime = 50
    bed.log_in()
    echo(open_echo(bed, web), b"x")
    starts = len(bed.gcloud_starts())
    echo(open_echo(bed, web), b"x")
    assert len(bed.gcloud_starts()) > starts and not bed.counts["401"]


def test_a_new_login_or_configuration_counts_at_once(bed, web):
    def principal():
        echo(open_echo(bed, web), b"x")
        return bed.world.requests[-1]["principal"], len(bed.gcloud_starts())

    bed.log_in()
    assert principal() == principal() == (ACCOUNT, 1)
    bed.log_in()
    assert principal() == (ACCOUNT, 2)
    bed.log_in("bob@example.com")
    assert principal() == ("bob@example.com", 3)
    bed.configure({"core/account": ACCOUNT}, "other")
    bed.write(bed.home / ".config/gcloud/active_config", "other")
    assert principal() == (ACCOUNT, 4)


def test_tokens_are_in_no_command_line_or_log(bed, web):
    bed.log_in()
    result = bed.run("iapssh", "--log-level=debug", "-vvv", "web-1", "true")
    assert "secret" not in result.stderr + "".join([*bed.processes().values(), *bed.gcloud_starts()])
    assert not [path for path in bed.home.glob(".config/gcloud/logs/*/*") if "-secret" in path.read_text()]
    [holder] = [path for path in bed.state.rglob("*") if path.is_file() and b"-secret" in path.read_bytes()]
    assert holder.parent.name == "tokens" and holder.stat().st_mode & 0o777 == 0o600


def test_busy_apis_are_retried(bed, web):
    bed.faults.api_errors = [503, 429]
    assert fresh(bed, web, "--wait=0") and not bed.faults.api_errors


@pytest.mark.parametrize("users, asked, expected", [(["other", "main"], "other", "other"),
                                                    (["other", "main"], "nobody", "main")])
def test_os_login_user(bed, web, users, asked, expected):
    bed.world.projects["shop-prod"]["enable-oslogin"] = "TRUE"
    bed.enrol_os_login(*users)
    assert bed.run("iapssh", "-l", asked, "web-1", "echo $USER").stdout.strip() == expected
    web.metadata["enable-oslogin"] = "FALSE"
    assert bed.run("iapssh", "web-1", "echo $USER").stdout.strip() == "ada"


def test_a_key_about_to_expire_is_enrolled_once(bed):
    vms = fleet(bed, 3)
    expiry = json.dumps({"userName": "ada", "expireOn": time.strftime("%FT%T+0000", time.gmtime(time.time() + 100))})
    bed.world.projects["shop-prod"]["ssh-keys"] = f"ada:{bed.make_key().rsplit(' ', 1)[0]} google-ssh {expiry}"
    assert len(landed(bed)) == len(vms)
    assert bed.world.writes == {"projects.setCommonInstanceMetadata": 1} and not bed.gcloud_starts()


def test_published_host_keys_are_enforced_and_a_403_is_not_fatal(bed, web):
    web.metadata["enable-guest-attributes"] = "TRUE"
    guest = bed.emulator.guest(web)
    guest.host_key = bed.emulator.guest(bed.world.add_vm("shop-prod", B, "other")).host_key
    assert "host key has changed" in refusal(bed, "web-1", "true")
    bed.known_hosts.unlink()
    bed.world.deny("compute.instances.getGuestAttributes")
    assert bed.where("web-1") == web.place


def test_the_two_tunnels_mix(bed, web):
    assert bed.where("--tunnel=gcloud", "web-1") == bed.where("web-1") == web.place
    assert bed.counts["tunnels"] == 1
    assert fresh(bed, web, "-oStrictHostKeyChecking=yes")
    assert len(bed.known_hosts.read_text().splitlines()) == 1


@pytest.mark.parametrize("metadata, properties, flags, reason", [
    ("enable-oslogin-sk", {}, [], "security keys"),
    (None, {"context_aware/use_client_certificate": "true"}, [], "context_aware/use_client_certificate"),
    (None, {"core/universe_domain": "example.test"}, [], "core/universe_domain"),
    (None, {"proxy/type": "socks5"}, [], "proxy/type"),
    (None, {}, ["--novel=1"], "the flag --novel"),
])
def test_what_goes_to_gcloud(bed, web, metadata, properties, flags, reason):
    if metadata:
        web.metadata.update({"enable-oslogin": "TRUE", metadata: "TRUE"})
    bed.configure(properties)
    bed.script(bed.bin / "gcloud", 'echo "$*"')
    result = bed.run("iapssh", "--reuse=no", *flags, qualified(web), "true")
    assert result.stdout.startswith("compute ssh web-1 ") and all(flag in result.stdout for flag in flags)
    assert "using gcloud, because" in result.stderr and reason in result.stderr
    assert not bed.counts["tunnel attempts"]


@pytest.mark.parametrize("fault, value", [("handshake_status", {"iapssh": 426}),
                                          ("before_connected", [struct.pack(">HI", 4, 1) + b"x"])])
def test_a_handshake_that_is_not_understood_goes_to_gcloud(bed, web, fault, value):
    setattr(bed.faults, fault, value)
    result = bed.run("iapssh", "web-1", "echo $VM")
    assert result.stdout.strip() == web.place and "using gcloud, because the relay" in result.stderr


@pytest.mark.parametrize("make, words", [
    (lambda authority: Authority().server_context(GOOGLE_HOSTS), "is not trusted"),
    (lambda authority: authority.server_context(["example.com"]), "hostname mismatch"),
    (lambda authority: authority.server_context(GOOGLE_HOSTS, days=-1), "has expired")])
def test_a_wrong_certificate_is_an_error(bed, web, make, words):
    bed.emulator.tls = make(bed.emulator.authority)
    assert words in bed.run("iapssh", "keys", status=1).stderr
    assert words in refusal(bed, "proxy", qualified(web), "22")
    assert not bed.counts["api"] and not bed.world.requests and not bed.gcloud_starts()


def test_the_systems_authorities(bed, web):
    env = {"CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE": None, "REQUESTS_CA_BUNDLE": None}
    assert "is not trusted" in refusal(bed, "proxy", qualified(web), "22", env=env)
    bed.run("openssl", "rehash", bed.root)
    assert fresh(bed, web, env={**env, "SSL_CERT_DIR": bed.root})


def test_proxies_with_a_password(bed, web):
    bed.faults.proxy_password = "ada:p@ss/word"
    port = bed.emulator.proxy_port
    assert "answered 407" in refusal(bed, "proxy", qualified(web), "22")
    assert fresh(bed, web, env={"HTTPS_PROXY": f"http://ada:p%40ss%2Fword@127.0.0.1:{port}"})
    bed.configure({"proxy/type": "http", "proxy/address": "127.0.0.1", "proxy/port": port, "proxy/username": "ada",
                   "proxy/password": "p@ss/word"})
    assert fresh(bed, web)


def test_overrides_and_no_proxy(bed, web):
    web.metadata["enable-oslogin"] = "true"
    bed.enrol_os_login("ada_example_com")
    tls, plain = f"127.0.0.1:{bed.emulator.tls_port}", f"127.0.0.1:{bed.emulator.plain_port}"
    bed.configure({"api_endpoint_overrides/compute": f"http://{plain}/compute/v1/",
                   "api_endpoint_overrides/oslogin": f"https://{tls}/"})
    flag, env = f"--iap-tunnel-url-override=wss://{tls}", {"NO_PROXY": "example.com, 127.0.0.1"}
    assert fresh(bed, web, flag, env=env)
    assert not bed.counts["proxied"]
    bed.emulator.tls = bed.emulator.authority.server_context(GOOGLE_HOSTS)
    assert "IP address mismatch" in refusal(bed, "proxy", flag, qualified(web), "22", env=env)
