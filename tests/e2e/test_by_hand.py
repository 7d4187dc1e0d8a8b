"""Patterns, and what people type out of habit."""
import json
import re

import pytest

from cloud.bed import THREE_LINES
from helpers import B, C, fleet, qualified, refusal


@pytest.fixture
def shop(bed):
    vms = [bed.world.add_vm("shop-prod", B, name) for name in ("web-2", "db-1", "web-1")]
    bed.write("hosts", f"""
        [role_web]
        web-2
        web-1
        [role_db]
        db-1
        [blue]
        web-1
        db-1
        [shop:children]
        role_web
        role_db
        [all:vars]
        project=shop-prod
        zone={B}
        """)
    bed.enrol()
    return vms


def listed(bed, *arguments, field="host", **options):
    return [row[field] for row in json.loads(bed.run("iapssh", "ls", "--json", *arguments, **options).stdout)]


@pytest.mark.parametrize("patterns, hosts", [(["role_web"], ["web-1", "web-2"]),
                                             (["web-*:&blue", "role_db"], ["db-1", "web-1"]),
                                             (["shop,!blue"], ["web-2"])])
def test_every_subcommand_takes_the_same_patterns(bed, shop, patterns, hosts):
    def run(*arguments):
        return bed.run("iapssh", *arguments, *patterns).stdout

    assert listed(bed, *patterns) == re.findall(r"^Host (\S+)", run("ssh-config"), re.M) == hosts
    assert [host["host"] for host in json.loads(run("doctor", "--json"))["hosts"]] == hosts
    run("open")
    assert [row["vm"] for row in bed.connections()] == hosts
    bed.run("iapssh", "open", "all")
    assert [row["vm"] for row in json.loads(run("status", "--json"))] == hosts
    run("close")
    assert {row["vm"] for row in bed.connections()} == {vm.name for vm in shop} - set(hosts)


def test_a_pattern_that_chooses_nothing_closes_nothing(bed, shop):
    bed.run("iapssh", "open", "web-1")
    for pattern, words in (("app-*", "no host matches"), ("role_wbe", "Did you mean role_web"), ("", "no host")):
        assert words in bed.run("iapssh", "close", pattern, status=1).stderr
    assert len(bed.connections()) == 1


def test_ls_shows_status_and_address_and_lists_another_project(bed, shop):
    web2, db, web1 = shop
    db.status = "TERMINATED"
    bed.world.vms.remove(web2)
    assert listed(bed, field="status") == ["TERMINATED", "RUNNING", "MISSING"] and bed.counts["api"] == 1
    assert bed.run("iapssh", "ls", "db-1").stdout.split()[-2:] == ["TERMINATED", db.address]
    for name in ("zebra", "app"):
        bed.world.add_vm("shop-stage", C, name)
    assert listed(bed, "--project=shop-stage") == ["app", "zebra"]
    bed.world.deny("compute.instances.list")
    result = bed.run("iapssh", "ls", "web-1")
    assert "UNKNOWN" in result.stdout and "lacks the permission compute.instances.list" in result.stderr


def test_flags_before_a_subcommand_and_help(bed, shop):
    def printed(*arguments):
        return bed.run("iapssh", *arguments).stdout

    assert printed("--project", "shop-prod", "-i", "hosts", "--json", "ls", "blue") == printed(
        "ls", "--project=shop-prod", "--json", "blue")
    assert printed("help") == printed("--help") and printed("help", "ls") == printed("ls", "--help")
    assert "Did you mean 'iapssh close'?" in bed.run("iapssh", "help", "clsoe", status=2).stderr
    named_ls = bed.world.add_vm("shop-prod", B, "ls")
    assert bed.where(f"--zone={B}", "ssh", "ls") == bed.where("-oUser=ada", "ls") == named_ls.place


def test_typos(bed, shop):
    assert "Did you mean 'iapssh status'?" in refusal(bed, "stauts")
    assert "Did you mean web-1" in refusal(bed, "wbe-1") and "Did you mean db-1" in refusal(
        bed, f"--zone={B}", "--project=shop-prod", "db1", "true")
    assert bed.run("iapssh", "web-1", "echo", "--command=x").stdout == "--command=x\n"


def test_flags_of_status_and_init(bed, shop):
    bed.run("iapssh", "open", "web-1")
    for zone, count in ((B, 1), (C, 0)):
        assert len(json.loads(bed.run("iapssh", "status", "--json", f"--zone={zone}").stdout)) == count

    config = bed.write("ansible.cfg", THREE_LINES)
    for bad in ("--tunnel=fast", "--direct=a ;b", "--direct=a\nb", "--project=No Good"):
        bed.run("iapssh", "init", bad, status=2)
    assert config.read_text() == THREE_LINES
    bed.run("iapssh", "init", "--no-plugin", "--tunnel", "native", "--project=shop-prod", "--direct=*.example.com, nas")
    assert config.read_text().endswith(
        "\n[iapssh]\ndirect = *.example.com, nas\nproject = shop-prod\ntunnel = native\n")


def test_the_debug_log_has_the_commands_and_not_their_secrets(bed, shop):
    bed.log_in()
    log = bed.work / "log"
    bed.run("ansible", "web-1", "-m", "raw", "-a", "echo hunter2", "-e", "password=hunter3",
            env={"IAPSSH_LOG_LEVEL": "debug", "IAPSSH_LOG_FILE": log})
    bed.run("iapssh", "--log-level=debug", "--log-file=log", "--tunnel=gcloud", "--reuse=no", "-oSetEnv=A=hunter4",
            "web-1", "echo hunter5")
    commands = re.findall("running (.*)", log.read_text())
    for words in ("ansible-inventory", "config config-helper", " -f -N ", "ControlMaster=no", "compute ssh"):
        assert any(words in command for command in commands), words
    assert not re.search("hunter|secret", log.read_text())


def test_settings_in_the_home_folder_serve_git_anywhere(bed, shop):
    del bed.env["IAPSSH_TUNNEL"]
    bed.write(bed.home / ".ansible.cfg", f"[defaults]\ninventory = {bed.work}/hosts\n[iapssh]\ntunnel = native\n")
    bed.run("iapssh", "web-1", "git init -q --bare repo", cwd=bed.home)
    bed.run("iapssh", "close")
    bed.run("git", "clone", "-q", "web-1:repo", cwd=bed.bin, env={"GIT_SSH_COMMAND": "iapssh"})
    assert (bed.bin / "repo/.git").exists() and not bed.gcloud_starts() and bed.counts["tunnels"] == 2


def test_doctor_tells_namesakes_apart(bed):
    vms = fleet(bed, 2)
    vms[1].name = vms[0].name
    bed.enrol()
    bed.ansible_cfg(defaults="")
    printed = bed.run("iapssh", "doctor", "--project=shop-prod", "web-*").stdout
    assert re.findall("^web.*", printed, re.M) == [f"web-0 (shop-prod/{B})", f"web-0 (shop-prod/{C})"]
    assert bed.run("iapssh", "doctor", qualified(vms[0])).stdout.count(f"\n{qualified(vms[0])}\n") == 1
