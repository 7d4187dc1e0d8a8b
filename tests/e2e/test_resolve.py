"""Resolving hosts outside a run: sources, formats, the cache and ansible.cfg."""
import ast
import json
import os
import re

import pytest

from cloud.world import COMPUTE
from helpers import B, C, US, planned, refusal

without_tunnel = pytest.mark.only("gcloud")
WEB = f"shop-prod/{B}/web-1"


@without_tunnel
@pytest.mark.parametrize("files", [
    {"hosts": f"[web]\r\nweb-1\r\n[web:vars]\r\nzone={B}\r\nproject=shop-prod\r\n"},
    {"hosts/a.yml": "all: {hosts: {web-1: {zone: dmz, project: My App}}}",
     "hosts/group_vars/all.yml": f"ansible_gcloud_zone: {B}\nansible_gcloud_project: shop-prod"},
    {"hosts": f"front ansible_host=web-1 zone={COMPUTE}projects/shop-prod/zones/{B} project=shop-prod"},
    {"hosts": f"10.0.0.2 selfLink={COMPUTE}projects/shop-prod/zones/{B}/instances/web-1 zone={C} project=x"},
])
def test_inventory_formats_and_variables(bed, files):
    for name, text in files.items():
        bed.write(name, "").write_bytes(text.encode())
    assert planned(bed, "web-1", env={"LC_ALL": "C"}) == WEB
    assert not bed.gcloud_starts()


def test_direct_patterns_apply_to_the_host_as_given(bed, web):
    bed.write("hosts", f"{web.address} selfLink={web.path}")
    bed.ansible_cfg(iapssh="direct = *, !10.*\nreuse = no")
    assert "Remote working directory" in bed.run("iapsftp", "-b", "-", web.address, input="pwd\n").stdout
    assert bed.counts["tunnels"] == 1


def test_the_instance_list_by_name_and_address_in_pages(bed):
    vms = [bed.world.add_vm("shop-prod", US, f"app-{n}", public_address=f"203.0.113.{n}") for n in range(5)]
    bed.faults.page_size = 2
    bed.ansible_cfg(defaults="")
    bed.configure({"core/project": "shop-prod"})
    assert [planned(bed, host) for host in ("app-4", vms[3].address, "203.0.113.2")] == [vm.place for vm in vms[:1:-1]]
    assert bed.counts["instances.list"] == 3


def test_gclouds_default_zone_when_listing_is_denied(bed):
    bed.world.add_vm("shop-prod", B, "web-1")
    bed.world.deny("compute.instances.list")
    bed.ansible_cfg(defaults="")
    bed.configure({"core/project": "shop-prod"})
    assert "ada@example.com lacks the permission compute.instances.list" in refusal(bed, "--wait=0", "web-1", "true")
    assert planned(bed, "web-1", env={"CLOUDSDK_COMPUTE_ZONE": B}) == WEB


@without_tunnel
def test_the_cache_lasts_five_minutes_or_until_a_source_changes(bed):
    listing = json.dumps({"all": ["web-1"], "_meta": {"hostvars": {"web-1": {"project": "shop-prod"}}}})
    bed.script("hosts", f"echo >> {bed.root}/reads; echo '{listing}'")

    def check(zone, reads, **env):
        assert planned(bed, "web-1", env=env) == f"shop-prod/{zone}/web-1"
        assert len((bed.root / "reads").read_text()) == reads

    bed.write("group_vars/all.yml", f"zone: {B}")
    check(B, 1)
    check(B, 1)
    bed.write("group_vars/all.yml", f"zone: {C}")
    check(C, 2)
    bed.write("host_vars/web-1.yml", f"zone: {US}")
    check(US, 3)
    bed.write("host_vars/web-1.yml", f"zone: {B}")
    check(B, 4)
    check(B, 4, OLDPWD="/", SHLVL="7", XDG_SESSION_ID="9", TERM_SESSION_ID="w0t1", SSH_TTY="/dev/pts/9")
    check(B, 5, GIT_BRANCH="stage")
    for path in bed.state.glob("caches/*/inventory"):
        os.utime(path, (0, path.stat().st_mtime - 301))
    check(B, 6)


@without_tunnel
def test_static_files_are_not_read_again_for_an_unrelated_variable(bed, web):
    bed.script(bed.bin / "ansible-inventory", f'echo >> {bed.root}/reads; exec /usr/bin/ansible-inventory "$@"')
    for env, reads in (({}, 1), ({"UNRELATED": "1"}, 1), ({"ANSIBLE_HASH_BEHAVIOUR": "merge"}, 2)):
        assert planned(bed, "web-1", env=env) == WEB
        assert len((bed.root / "reads").read_text()) == reads


def test_the_inventory_gives_user_port_and_key_outside_a_run(bed):
    bed.world.add_vm("shop-prod", B, "web-1", ports={2222: "ssh"})
    bed.enrol("deploy")
    bed.enrol()
    bed.write("hosts", f"web-1 zone={B} project=shop-prod ansible_user=deploy ansible_port=2222 "
                       "ansible_private_key_file='~/my key' password=hunter2")
    assert bed.run("iapssh", "web-1", "echo $USER").stdout == "deploy\n"
    assert bed.run("iapssh", "ada@web-1", "echo $USER").stdout == "ada\n"
    assert f'IdentityFile="{bed.home}/my key"' in bed.run("iapscp", "--dry-run", "a", "web-1:").stdout
    assert not [path for path in bed.state.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


CONFIGS = {
    "plain": "[defaults]\ninventory = a\n",
    "list": "[defaults]\ninventory = a , sub/../b,~/c\n",
    "continued": "[defaults]\ninventory = a,\n    b\n\n# note\n    ,$HOME/c\nforks = 2\n",
    "comments": "# inventory = b\n[defaults] ; here\n; inventory = b\ninventory = a ; b\n",
    "hash is no comment": "[defaults]\ninventory = a #b\n",
    "case and colon": "[Defaults]\ninventory = b\n[defaults]\nINVENTORY: a\n",
    "crlf": "[defaults]\r\ninventory = a\r\n",
    "default section": "[DEFAULT]\ninventory = b\n[defaults]\n",
    "indented": "  [defaults]\n  forks = 2\n  inventory = a\n",
    "quotes": "[defaults]\ninventory = \"a\"\n",
    "pasted spaces": "[defaults]\n\u00a0inventory\u00a0=\u00a0a,\u3000b\u202f\u00a0; c\n",
    "cwd": "[defaults]\ninventory = {{CWD}}/a\n",
}


def sources_agree(bed, **options):
    dump = bed.run("ansible-config", "dump", "--only-changed", **options).stdout
    expected = re.search(r"DEFAULT_HOST_LIST.* = (.*)", dump)[1]
    for source in ast.literal_eval(expected):
        bed.write(source, "")
    bed.script(bed.bin / "ansible-inventory", f'printf "%s\\n" "$@" > {bed.root}/asked; echo {{}}')
    bed.run("iapssh", "ls", status=1, **options)
    asked = [word.split("=", 1)[1] for word in (bed.root / "asked").read_text().splitlines()[2:-1]]
    assert str(asked) == expected
    return asked


@without_tunnel
@pytest.mark.parametrize("text", CONFIGS.values(), ids=CONFIGS)
def test_ansible_cfg_is_read_as_ansible_reads_it(bed, text):
    bed.write("conf/ansible.cfg", "").write_bytes(text.encode())
    assert sources_agree(bed, env={"ANSIBLE_CONFIG": "conf"})


@without_tunnel
def test_ansible_cfg_search_order(bed):
    bed.write(bed.home / ".ansible.cfg", "[defaults]\ninventory = at-home\n")
    bed.write("named.cfg", "[defaults]\ninventory = named\n")
    assert sources_agree(bed, env={"ANSIBLE_CONFIG": "named.cfg"}) == [f"{bed.work}/named"]
    assert sources_agree(bed, env={"ANSIBLE_CONFIG": "missing.cfg"}) == [f"{bed.work}/hosts"]
    assert sources_agree(bed, env={"ANSIBLE_INVENTORY": "x,y"}) == [f"{bed.work}/x", f"{bed.work}/y"]
    bed.work.chmod(0o777)
    assert sources_agree(bed) == [f"{bed.home}/at-home"]


@without_tunnel
def test_an_untrusted_folder_runs_no_script(bed):
    bed.script("hosts", f"touch {bed.root}/ran")
    bed.write(bed.home / ".ansible.cfg", "[defaults]\ninventory = mine\n")
    bed.write(bed.home / "mine", f"web-1 zone={B} project=shop-prod")
    bed.write("group_vars/all.yml", "ansible_gcloud_project: theirs")
    if os.getuid() == 0:
        os.chown(bed.work / "ansible.cfg", 12345, -1)
    else:
        bed.work.chmod(0o777)
    assert planned(bed, "web-1") == WEB
    assert not (bed.root / "ran").exists()


@without_tunnel
@pytest.mark.parametrize("text, words", [(b"inventory = a\n", "line 1"), (b"[a]\nx = 1\nX = 2\n", "line 3"),
                                         (b"\xef\xbb\xbf[defaults]\n", "byte order mark")])
def test_an_ansible_cfg_that_ansible_rejects(bed, text, words):
    (bed.work / "ansible.cfg").write_bytes(text)
    assert bed.run("ansible-config", "dump", status=None).returncode != 0
    assert words in refusal(bed, "web-1", "true")


@without_tunnel
def test_a_carriage_return_hides_no_setting_of_ours(bed):
    bed.write("hosts", f"web-1 zone={B}")
    config = bed.work / "ansible.cfg"
    config.write_bytes(b"[defaults]\n# Ansible reads no\rforks = 9\ninventory = hosts\n[iapssh]\r\nproject = stage\r\n")
    assert planned(bed, "web-1") == f"stage/{B}/web-1"
    for section in (b"[iapssh]", b"[gcloud]"):
        config.write_bytes(b"[defaults]\ninventory = hosts\n" + section + b"\rproject = stage\n")
        assert "ansible.cfg, line 3: a carriage return" in refusal(bed, "--dry-run", "web-1", "true")


@without_tunnel
def test_inventory_limits(bed):
    bed.write("hosts", "")
    listing = bed.root / "listing"
    bed.script(bed.bin / "ansible-inventory", f"cat {listing}")
    listing.write_text(json.dumps({"all": {"hosts": [f"h{number}" for number in range(200_001)]}}))
    assert "200001 hosts, beyond the limit of 200000" in refusal(bed, "web-1", "true")
    listing.write_text('{"a":' * 201 + "1" + "}" * 201)
    assert "nested at most 200 deep" in refusal(bed, "web-1", "true")
