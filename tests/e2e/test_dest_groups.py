"""Hosts outside Compute Engine."""
import json

import pytest

from helpers import B, adhoc_argv, our_requests_and_gclouds, refusal

FLAGS = ["--project=shop-prod", "--region=europe-west1", "--network=corp", "--dest-group=office"]
native = pytest.mark.only("native")


@pytest.fixture
def hosts(bed):
    """One address in two networks, whose sshd knows a key of the user's."""
    key, public = bed.own_key()
    bed.ansible_cfg(defaults=f"inventory = hosts\nprivate_key_file = {key}")
    bed.write("hosts", "")
    yield [bed.world.add_outside_host("shop-prod", "europe-west1", "10.9.0.5", "office", network,
                                      local_users={"ada": public}) for network in ("corp", "lab")]
    assert not bed.world.writes and not bed.key.exists()


@pytest.mark.both
def test_by_flags(bed, hosts):
    assert bed.where(*FLAGS, "10.9.0.5") == hosts[0].place
    assert bed.where(*FLAGS[:2], "--network=lab", FLAGS[3], "--reuse=no", "10.9.0.5") == hosts[1].place
    bed.run("iapscp", *FLAGS, bed.write("note", "hello"), "10.9.0.5:")
    assert (bed.vm_home(hosts[0]) / "note").read_text() == "hello" and not bed.counts["api"]
    bed.emulator.guest(hosts[0]).new_host_key()
    bed.run("iapssh", "close", *FLAGS, "10.9.0.5")
    assert "host key has changed" in refusal(bed, *FLAGS, "10.9.0.5", "true")


@pytest.mark.parametrize("plugin", [False, True])
def test_by_variables_and_by_a_proxy_command(bed, hosts, plugin):
    bed.world.outside[1].name = "nas.corp.example"
    proxy = f"gcloud compute start-iap-tunnel %h %p --listen-on-stdin {' '.join(FLAGS)}".replace("=corp", "=lab")
    bed.write("hosts", f"""
        db ansible_host=10.9.0.5 iapssh_dest_group=office iapssh_region=europe-west1 iapssh_network=corp
        nas ansible_host=nas.corp.example ansible_ssh_common_args='-o ProxyCommand="{proxy}"'
        [all:vars]
        project=shop-prod
        zone={B}
        """)
    if plugin:
        bed.run("iapssh", "init", "--plugin")
    printed = bed.run(*adhoc_argv()).stdout
    assert all(f"at:{host.place}" in printed for host in hosts) and not bed.counts["api"]
    assert [row["dest_group"] for row in json.loads(bed.run("iapssh", "ls", "--json").stdout)] == ["office"] * 2
    assert "ran as ada" in bed.run("iapssh", "doctor", "db").stdout


@native
def test_the_request_is_the_one_gcloud_sends(bed, hosts):
    ours, gclouds = our_requests_and_gclouds(bed, "10.9.0.5", *FLAGS)
    assert ours == gclouds


@native
def test_what_is_missing_or_contradicts_is_named(bed, hosts):
    for flags, host, words in [(FLAGS[:3], "10.9.0.5", "needs a group too"),
                               ([FLAGS[0], *FLAGS[2:]], "10.9.0.5", "needs a region too"),
                               ([*FLAGS, f"--zone={B}"], "10.9.0.5", "both a destination group and the zone"),
                               (FLAGS, f"web-1.{B}.shop-prod", "both a destination group and the zone"),
                               (FLAGS, "fd00::1", "is not a host name or IPv4 address")]:
        assert words in refusal(bed, *flags, host, "true")
    assert not bed.counts["tunnel attempts"]
    assert "iap.tunnelDestGroups.accessViaIAP" in refusal(bed, "--wait=0", *FLAGS, "10.9.0.6", "true")
