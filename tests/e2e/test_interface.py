"""What has been released. A line here changes or goes only with a step in the changelog."""
import json
import re
import shlex

import pytest

from cloud.bed import SOURCE
from helpers import B, planned, qualified, refusal

SWITCHES = {"init": ["--dry-run", "--plugin"], "doctor": ["--all", "--json", "--permissions"],
            "ls": ["--json", "--names"], "status": ["--json"], "close": [], "ssh-config": [],
            "proxy": ["--ssh", "--dry-run"], "forward": [], "open": []}
SWITCHES["ls"] += ["--groups", "--sources"]
SWITCHES["ssh-config"] += ["--wildcard"]
SWITCHES["ls"] += ["--show-labels", "--show-groups"]
SWITCHES.update({"keys": ["--json", "--remove-old", "--yes"], "env": ["--json", "--names"], "run": [], "version": []})
SWITCHES["init"] += ["--no-plugin"]
RUN_SWITCHES = ["--forks=2", "--batch=1", "--timeout=1m", "--no-input", "-n", "--yes", "--fold", "--output-dir=logs"]
# Each with a value, and what that puts into a dry run.
SETTINGS = {"tunnel": ("native", "--tunnel=native"), "reuse": ("no", "ControlPath=none"),
            "persist": ("1h30m", "ControlPersist=5400"), "wait": ("7", "--wait=7"),
            "inventory": ("other", "instances/db-1"), "direct": ("w*", "/usr/bin/ssh -- web-1 true"),
            "log_level": ("error", "--log-level=error"), "log_file": ("log", "/work/log")}
PASSED_ON = [f"--zone={B}", "--project=shop-prod", "--account=a@b.c", "--configuration=default",
             "--impersonate-service-account=s@b.c", "--access-token-file=/t", "--credential-file-override=/c",
             "--billing-project=bills", "--trace-token=t", "--iap-tunnel-url-override=wss://r",
             "--iap-tunnel-insecure-disable-websocket-cert-check", "--ssh-key-file=/k",
             "--ssh-key-expiration=2030-01-01",
             "--strict-host-key-checking=yes", "--ssh-flag=-A", "--quiet", "--verbosity=debug", "--user-output-enabled",
             "--no-user-output-enabled", "--log-http", "--tunnel-through-iap", "--unknown=1"]
REFUSED = ["--no-tunnel-through-iap", "--internal-ip", "--plain", "--recurse", "--container=x", "--flags-file=x"]


@pytest.mark.parametrize("tool", ["ssh", "scp", "sftp"])
def test_names(bed, web, tool):
    operands = ["a", "web-1:"] if tool == "scp" else ["web-1"]
    plans = {bed.run(*name, "--dry-run", *operands).stdout for name in (["iap" + tool], ["iapssh", tool])}
    assert len(plans) == 1 and plans.pop().splitlines()[-1].startswith(f"/usr/bin/{tool} ")


def test_subcommands_and_their_switches(bed, web):
    operands = {"proxy": ["--dry-run", qualified(web), "22"]}
    for name, switches in SWITCHES.items():
        assert all(switch in bed.run("iapssh", name, "--help").stdout for switch in switches)
        for switch in switches:
            bed.run("iapssh", name, *dict.fromkeys([switch, *operands.get(name, [])]))
    for switch in RUN_SWITCHES:
        bed.run("iapssh", "run", "--dry-run", switch, "web-1", "--", "true")


def ways_to_set(bed, name, value):
    """The flags and the variables of a call. The last way is a line in ansible.cfg."""
    for flags, env, line in (([f"--{name.replace('_', '-')}={value}"], {}, ""),
                             ([], {"IAPSSH_" + name.upper(): value}, ""), ([], {}, f"{name} = {value}")):
        bed.ansible_cfg(iapssh=line)
        yield flags, env


def test_settings_as_flag_variable_and_key(bed, web):
    db = bed.world.add_vm("shop-prod", B, "db-1")
    bed.write("other", f"web-1 ansible_host={qualified(db)}")
    del bed.env["IAPSSH_TUNNEL"]
    for name, (value, sign) in SETTINGS.items():
        base = [] if name == "tunnel" else ["--tunnel=native"]
        for flags, env in ways_to_set(bed, name, value):
            plan = bed.run("iapssh", "--dry-run", *base, *flags, "web-1", "true", env=env).stdout
            assert sign in plan, name


def test_both_spellings_of_enrol(bed):
    vm = bed.world.add_vm("shop-prod", B, "web-1")
    bed.make_key()
    for name in ("enrol", "enroll"):
        for flags, env in ways_to_set(bed, name, "no"):
            assert "refused" in refusal(bed, "--wait=0", *flags, qualified(vm), "true", env=env)
    assert not bed.world.writes
    bed.ansible_cfg()
    assert bed.where(qualified(vm)) == vm.place and bed.world.writes


def test_a_flag_without_effect_is_bad_usage(bed, web):
    bed.where("web-1")
    for arguments in (["close", "--tunnel=native"], ["close", "--reuse=no", "web-1"], ["ls", "--persist=1h"],
                      ["ls", "--json", "--names"], ["version", "-i", "hosts"], ["init", f"--zone={B}"],
                      ["env", "--tunnel=native"]):
        assert " has no effect on " + arguments[0] in bed.run("iapssh", *arguments, status=2).stderr
    assert bed.connections()


def test_version_1_of_the_file_of_environments(bed, twins):
    bed.write(bed.home / ".config/iapssh/environments", f"""
        [iapssh]
        version = 1

        [stage]
        folder = {bed.work}
        inventory = stage
        config = {bed.work}/ansible.cfg
        """)
    assert planned(bed, "web-1.stage", cwd=bed.home) == planned(bed, "--env=stage", "web-1") == twins[1].place


def from_the_plugin(*variables):
    protocol = re.search(r"set\(protocol (\d+)", (SOURCE / "src/CMakeLists.txt").read_text())
    return [f"--plugin-protocol={protocol[1]}", *(f"--host-var={one}" for one in (f"zone={B}", *variables))]


def test_the_plugins_flags_and_the_project_setting(bed, web):
    def project(*flags, **env):
        return planned(bed, *flags, "--tunnel=gcloud", "web-1", env=env).split("/")[0]

    assert project(*from_the_plugin("project=shop-told"), "--run=1") == "shop-told"
    assert project(*from_the_plugin(), IAPSSH_PROJECT="shop-pinned") == "shop-pinned"


def test_opening_ahead_and_its_setting(bed, web):
    call = json.dumps([*from_the_plugin("project=shop-prod"), "web-1", "true"])
    for setting, opened in (("no", 0), ("yes", 1)):
        bed.run("iapssh", "open", "--calls", input=call, env={"IAPSSH_AHEAD": setting})
        assert len(bed.connections()) == opened


def test_gclouds_flags(bed, web):
    def plan(*arguments, program="iapssh", **options):
        return shlex.split(bed.run(program, "--dry-run", "--tunnel=gcloud", "--reuse=no", *arguments, **options).stdout)

    assert set(PASSED_ON) <= set(plan(*PASSED_ON, "web-1", "true"))
    assert "--scp-flag=-p" in plan("--scp-flag=-p", "a", "web-1:", program="iapscp")
    assert any(word.startswith("--ssh-key-expiration=") for word in plan("--ssh-key-expire-after=1h", "web-1", "true"))
    for flag in REFUSED:
        assert plan(flag, "web-1", "true", status=255) == []


def test_the_rest_of_a_gcloud_line_can_be_pasted(bed, web):
    place = [f"--zone={B}", "--project=shop-prod", "--tunnel-through-iap"]
    for words in (["--command", "echo  $VM", "web-1"], ["web-1", *place, "--command=echo $VM", "--", "-T", "-q"]):
        assert bed.run("iapssh", *words).stdout == web.place + "\n"
    for words in (["--command=a", "web-1", "b"], ["web-1", "--command="], ["--command=a", "--command=b", "web-1"]):
        assert "Give one command" in bed.run("iapssh", *words, status=255).stderr
    bed.write("site/a/f", "hello")
    bed.run("iapscp", "--recurse", "site", "web-1:", *place, "--compress")
    assert (bed.vm_home(web) / "site/a/f").read_text() == "hello"
    assert " -C " in bed.run("iapscp", "--dry-run", "--compress", "a", "web-1:").stdout


def test_exit_codes(bed, web):
    for status, arguments in [(7, ["web-1", "exit 7"]), (255, ["nowhere", "true"]), (255, ["-Z"]), (0, ["ls"]),
                              (255, ["proxy", "nowhere", "22"]), (255, ["forward", "nowhere", "22"]),
                              (1, ["ls", "nowhere"]), (1, ["ssh-config", "nowhere"]), (2, ["ls", "--bad"]),
                              (2, ["proxy"]), (0, ["--version"])]:
        bed.run("iapssh", *arguments, status=status)


def test_json(bed, web):
    def has(document, **types):
        return all(isinstance(document[key], kind) for key, kind in types.items())

    bed.where("web-1")
    assert has(bed.connections()[0], host=str, vm=str, zone=str, project=str, user=str, port=int, account=str,
               tunnel=str, opened=str, socket=str, forwards=list)
    [ran] = json.loads(bed.run("iapssh", "run", "--json", "web-1", "--", "true").stdout)
    assert has(ran, host=str, vm=str, zone=str, project=str, outcome=str, status=int, stdout=str, stderr=str,
               truncated=bool)
    bed.write("hosts", f"a zone=dmz\nnas iapssh_direct=true\nweb-1 zone={B} project=shop-prod")
    broken, direct, listed = json.loads(bed.run("iapssh", "ls", "--json", status=1).stdout)
    assert has(broken, host=str, error=str) and has(direct, host=str, direct=bool)
    assert has(listed, host=str, direct=bool, vm=str, zone=str, project=str)
    assert has(listed, status=str, address=str, groups=list)
    assert has(listed["from"], vm=str, zone=str, project=str)
    bed.inventory([web])
    report = json.loads(bed.run("iapssh", "doctor", "--json", "web-1").stdout)
    assert has(report, ok=bool, setup=list, hosts=list) and has(report["hosts"][0], host=str, ok=bool, checks=list)
    checks = report["setup"] + report["hosts"][0]["checks"]
    assert all(has(check, check=str, status=str, detail=str, fix=list, missing=list) for check in checks)
    assert {check["check"] for check in checks} >= {"tools", "ansible.cfg", "login", "inventory", "vm", "permissions",
                                                    "tunnel", "firewall", "key", "command"}
