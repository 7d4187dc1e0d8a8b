"""ls, status, close, ssh-config, init, help and completion."""
import json
import re
from pathlib import Path

import pytest

from cloud.bed import PROGRAMS, SOURCE, THREE_LINES, wait_until
from helpers import B, C, US, landed, qualified

SUBCOMMANDS = ["init", "doctor", "ls", "status", "open", "close", "ssh-config", "proxy", "forward"]


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_help_has_an_example_and_bad_usage_is_2(bed, name):
    assert re.search(rf"Example:\n  .*iapssh {name}", bed.run("iapssh", name, "--help").stdout)
    assert f"iapssh {name} --help" in bed.run("iapssh", name, "--frobnicate", status=2).stderr
    assert f"\n  {name} " in bed.run("iapssh", "--help").stdout


def test_ls(bed, web):
    db = bed.world.add_vm("shop-prod", US, "db-1")
    bed.write("hosts", f"web-1 zone={B} project=shop-prod\ndatenbänk ansible_host={db.address} project=shop-prod\n"
                       "nas iapssh_direct=yes")
    assert bed.run("iapssh", "ls").stdout == (
        f"HOST       VM     ZONE            PROJECT    {'FROM':39}STATUS   ADDRESS\n"
        f"datenbänk  db-1   us-central1-a   shop-prod  instance list, instance list, project  RUNNING  {db.address}\n"
        f"nas        -      -               -          {'direct':39}-        -\n"
        f"web-1      web-1  europe-west1-b  shop-prod  {'host name, zone, project':39}RUNNING  {web.address}\n")
    assert bed.run("iapssh", "ls", "--names", "datenbänk").stdout == "datenbänk\n"
    bed.ansible_cfg(iapssh="project = shop-prod")
    assert json.loads(bed.run("iapssh", "ls", "--json", "web-*").stdout) == [
        {"host": "web-1", "direct": False, "vm": "web-1", "zone": B, "project": "shop-prod",
         "from": {"vm": "host name", "zone": "zone", "project": "project"},
         "groups": ["ungrouped"], "status": "RUNNING", "address": web.address, "id": str(web.id), "labels": {}}]
    assert "Did you mean web-1?" in bed.run("iapssh", "ls", "web1", status=1).stderr
    bed.write("other", "web-1 zone=dmz project=shop-prod")
    assert "zone in the inventory is not a zone" in bed.run("iapssh", "ls", "-i", "other", status=1).stdout
    bed.ansible_cfg(defaults="")
    assert [row["vm"] for row in json.loads(bed.run("iapssh", "ls", "--json", "--project=shop-prod").stdout)] == [
        "db-1", "web-1"]


def test_status_and_close(bed, web, tunnel):
    stage = bed.world.add_vm("shop-stage", B, "web-1")
    bed.enrol()
    assert bed.run("iapssh", "status").stdout == "No connection is open.\n"
    bed.where("web-1")
    bed.where(qualified(stage))
    rows = [line.split()[:7] for line in bed.run("iapssh", "status").stdout.splitlines()[1:]]
    assert rows == [["web-1", B, vm.project, "ada", "22", "ada@example.com", tunnel] for vm in (web, stage)]
    assert bed.run("iapssh", "close", "web-1").stdout == f"Closed ada@web-1 (shop-prod/{B})\n"
    assert [connection["project"] for connection in bed.connections()] == ["shop-stage"]
    bed.where("web-1")
    bed.run("iapssh", "close", "--project=", status=2)
    assert bed.run("iapssh", "close", f"--zone={C}").stdout == "No connection to close.\n"
    bed.run("iapssh", "close", "--project=shop-stage")
    assert [connection["project"] for connection in bed.connections()] == ["shop-prod"]
    bed.run("iapssh", "close")
    wait_until(lambda: not bed.processes())


def test_ssh_config_serves_ssh_rsync_and_git_from_any_folder(bed, web):
    db = bed.world.add_vm("shop-prod", C, "db-1", metadata={"enable-oslogin": "true"}, ports={2222: "ssh"})
    bed.enrol_os_login("ada_example_com")
    bed.write("hosts", f"web-1 zone={B} project=shop-prod\n{db.address} selfLink={db.path} ansible_port=2222\n"
                       "nas iapssh_direct=true")
    bed.token_file.rename(bed.work / "my token")
    config = bed.run("iapssh", "ssh-config", "--access-token-file=my token")
    assert config.stderr == "" and "nas" not in config.stdout
    bed.write(bed.home / ".ssh/config", config.stdout)
    away = {"cwd": bed.home, "env": {"PATH": f"{bed.bin}:/usr/bin:/bin", "IAPSSH_TUNNEL": None}}
    result = bed.run("ssh", "db-1", "git init -q --bare repo; echo $USER $VM", **away)
    assert result.stdout == f"ada_example_com {db.place}\n"
    bed.run("git", "clone", "-q", f"{db.address}:repo", **away)
    bed.run("rsync", "-r", "repo", "web-1:", **away)
    assert (bed.vm_home(web) / "repo/.git/HEAD").exists()
    bed.emulator.guest(web).new_host_key()
    assert "HAS CHANGED" in bed.run("ssh", "web-1", "true", status=255, **away).stderr


def test_ssh_config_refuses_names_that_are_patterns(bed, web):
    bed.write("hosts.yml", json.dumps({"all": {"vars": {"selfLink": web.path}, "hosts": {
        "*": None, "ok": None, "user": {"ansible_user": "a\n  LocalCommand x"}}}}))
    result = bed.run("iapssh", "ssh-config", "-i", "hosts.yml", status=1)
    assert re.findall("Host (.*)", result.stdout) == ["ok"] and "LocalCommand" not in result.stdout
    assert "'*' is not a host" in result.stderr and "is not a user name" in result.stderr


def test_output_that_cannot_be_written_is_a_failure(bed, web):
    with open("/dev/full", "w") as full:
        assert "No space left on device" in bed.run("iapssh", "ssh-config", stdout=full, status=1).stderr


def test_ssh_config_sends_no_token_to_another_universe(bed, web):
    bed.configure({"core/universe_domain": "example.test"})
    assert "core/universe_domain" in bed.run("iapssh", "ssh-config", status=1).stderr
    assert not bed.counts["proxied"]


def test_init_from_nothing_to_a_run(bed, web):
    (bed.work / "ansible.cfg").unlink()
    assert "+ ssh_executable = iapssh" in bed.run("iapssh", "init", "--dry-run").stdout
    assert not (bed.work / "ansible.cfg").exists()
    bed.run("iapssh", "init")
    assert (bed.work / "ansible.cfg").read_text().startswith(THREE_LINES + "pipelining = True\n")
    assert landed(bed, "-i", "hosts") == [web.place]


def test_init_keeps_everything_else(bed):
    real = bed.write("real.cfg", "")
    real.write_bytes(b"# caf\xe9\r\n[ssh_connection]\r\nssh_executable = misc/gcp-ssh-wrapper.sh ; old\r\n"
                     b"# keep\r\npipelining = True\r\n\r\n[defaults]\r\nforks=9")
    real.chmod(0o640)
    (bed.work / "ansible.cfg").unlink()
    (bed.work / "ansible.cfg").symlink_to(real)
    assert "- ssh_executable = misc/gcp-ssh-wrapper.sh ; old\n" in bed.run("iapssh", "init", "--no-plugin").stdout
    assert real.read_bytes() == (
        b"# caf\xe9\r\n[ssh_connection]\r\nssh_executable = iapssh ; old\r\n# keep\r\npipelining = True\r\n"
        b"scp_executable = iapscp\r\nsftp_executable = iapsftp\r\n\r\n[defaults]\r\nforks=9")
    before = real.stat()
    assert "already set up" in bed.run("iapssh", "init", "--no-plugin").stdout
    assert real.stat().st_mtime_ns == before.st_mtime_ns and before.st_mode & 0o777 == 0o640
    assert (bed.work / "ansible.cfg").is_symlink()


def test_init_keeps_the_old_file_if_the_disk_does_not_take_the_new(bed):
    config = bed.write("ansible.cfg", "[defaults]\nforks = 9\n")
    result = bed.run("strace", "-o/dev/null", "-einject=fsync:error=EIO", "iapssh", "init", status=1)
    assert "Input/output error" in result.stderr
    assert config.read_text() == "[defaults]\nforks = 9\n" and [*filter(Path.is_file, bed.work.rglob("*"))] == [config]


def test_init_edge_cases(bed):
    broken = bed.write("broken.cfg", "no section\n")
    assert "line 1" in bed.run("iapssh", "init", broken, status=1).stderr and broken.read_text() == "no section\n"
    (bed.work / "ansible.cfg").unlink()
    bed.write(bed.home / ".ansible.cfg", "[defaults]\n")
    result = bed.run(PROGRAMS / "iapssh", "init", env={"PATH": "/nowhere"})
    assert f"scp_executable = {PROGRAMS}/iapscp" in result.stdout and "hides" in result.stderr


def test_bash_completion(bed, web):
    def complete(*words):
        return bed.run("bash", "-c", f'. {SOURCE}/packaging/completions/iapssh.bash; COMP_WORDS=("$@"); '
                       'COMP_CWORD=$(($# - 1)); _iapssh; echo "${COMPREPLY[*]}"', "bash", *words).stdout.split()

    assert sorted(complete("iapssh", "")) == sorted(
        SUBCOMMANDS + ["run", "env", "keys", "version", "help", "ssh", "scp", "sftp", "web-1"])
    assert complete("iapssh", "--zone", "=", B, "close", "") == ["web-1", "ungrouped"]
    assert complete("iapssh", "ls", "--p") == ["--project"] and "--persist" in complete("iapssh", "open", "--p")
    assert complete("iapssh", "doctor", "w") == complete("iapsftp", "w") == ["web-1"]
    assert complete("iapssh", "ada@w") == ["ada@web-1"]
    assert complete("iapscp", "file", "w") == ["web-1:"]
    assert complete("iapssh", "doctor", "--j") == ["--json"]
    assert complete("iapssh", "--tunnel", "=", "n") == ["native"]
