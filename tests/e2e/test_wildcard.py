"""One block of ssh_config for a fleet that changes."""
import pytest

from cloud.guest import free_port
from helpers import B, C


@pytest.fixture
def ssh(bed, web, tunnel):
    """Runs a program from another folder, with nothing of iapssh's on PATH or in the environment."""
    del bed.env["IAPSSH_TUNNEL"]
    bed.ansible_cfg(iapssh=f"tunnel = {tunnel}\nproject = shop-prod")
    folder = bed.work.rename(bed.root / "my 100% project")
    bed.work = folder
    block = bed.run("iapssh", "ssh-config", "--wildcard").stdout
    assert len(block.splitlines()) == 5
    bed.write(bed.home / ".ssh/config", block)
    return lambda *argv, **options: bed.run(*argv, cwd=bed.home, env={"PATH": f"{bed.bin}:/usr/bin:/bin"}, **options)


@pytest.mark.both
def test_new_and_recreated_vms_just_work_and_host_keys_are_checked(bed, web, ssh):
    assert ssh("ssh", "web-1.iap", "echo $VM").stdout.strip() == web.place
    bed.run("iapssh", "close")
    bed.emulator.guest(web).new_host_key()
    assert "host key has changed" in ssh("ssh", "web-1.iap", "true", status=255).stderr
    assert "has changed" in ssh("ssh", "-N", "web-1.iap", status=255).stderr.lower()
    web.id += 1000
    assert ssh("ssh", "web-1.iap", "echo $VM").stdout.strip() == web.place

    db = bed.world.add_vm("shop-prod", C, "db-1", metadata={"enable-oslogin": "true"})
    bed.faults.key_delay = 2
    assert ssh("ssh", "db-1.iap", "echo $USER $VM").stdout == f"ada_example_com {db.place}\n"


@pytest.mark.both
def test_calls_share_a_connection_but_for_those_that_would_outlive_their_client(bed, web, ssh):
    for _ in range(3):
        ssh("ssh", "web-1.iap", "true")
    ssh("scp", "/etc/hostname", "web-1.iap:")
    assert bed.where("web-1") == web.place and bed.counts["tunnels"] == 1
    bed.start_agent()
    with open(bed.home / ".ssh/config", "a") as config:
        config.write("Host *.iap\n  ForwardAgent yes\n")
    assert "in-agent" in ssh("ssh", "web-1.iap", "ssh-add -l").stdout and bed.counts["tunnels"] == 2
    ssh("ssh", f"-L{free_port()}:localhost:1", "web-1.iap", "true")
    assert bed.counts["tunnels"] == 3 and len(bed.connections()) == 2


def test_git_rsync_users_ports_and_certificates(bed, web, ssh):
    db = bed.world.add_vm("shop-prod", C, "db-1", ports={2222: "ssh"},
                          metadata={"enable-oslogin": "true", "enable-oslogin-certificates": "true"})
    bed.write("hosts", f"web-1 zone={B} project=shop-prod ansible_user=deploy\ndb-1 ansible_port=2222")
    bed.env["IAPSSH_USERS"] = "deploy"
    ssh("ssh", "db-1.iap", "git init -q --bare repo")
    ssh("git", "clone", "-q", "db-1.iap:repo")
    ssh("rsync", "-r", "repo", "web-1.iap:")
    assert (bed.vm_home(web, "deploy") / "repo/.git/HEAD").exists()
    assert (bed.vm_home(db, "ada_example_com") / "repo").exists()
    bed.enrol("bob")
    assert [ssh("ssh", host, "echo $USER").stdout for host in ("bob@web-1.iap", "web-1.iap")] == ["bob\n", "deploy\n"]


def test_a_host_that_is_not_found_goes_nowhere_and_names_stay_text(bed, web, ssh):
    ssh("ssh", "web-1.iap", "true")
    bed.run("iapssh", "close")
    bed.world.vms.remove(web)
    result = ssh("ssh", "web-1.iap", "true", status=255)
    assert "the VM does not exist" in result.stderr and "resolve hostname" not in result.stderr
    for arguments in (["x';touch made;'.iap"], ["-l", "x';touch made;'", "web-1.iap"], ["$(touch made).iap"]):
        ssh("ssh", *arguments, "true", status=255)
    assert not list(bed.root.glob("*/made")) and bed.counts["tunnels"] == 1
    assert "resolve hostname" not in ssh("ssh", "WEB-1.IAP", "true", status=255).stderr
    assert 'originalhost "*.prod"\n' in bed.run("iapssh", "ssh-config", "--wildcard", "prod").stdout
    bed.run("iapssh", "ssh-config", "--wildcard", "web-*", status=2)


@pytest.mark.only("gcloud")
@pytest.mark.parametrize("form, host", [("--wildcard", "web-1.iap"), ("web-1", "web-1")])
def test_a_block_serves_an_editor_that_has_a_short_path(bed, web, form, host):
    bed.env["CLOUDSDK_CONFIG"] = bed.env["CLOUDSDK_CONFIG"].rename(bed.root / "gcloud files")
    bed.write(bed.home / ".ssh/config", bed.run("iapssh", "ssh-config", form).stdout)
    short = bed.root / "short"
    short.mkdir()
    for name in ("env", "ssh"):
        (short / name).symlink_to("/usr/bin/" + name)
    result = bed.run("ssh", host, "echo $VM", cwd=bed.home, env={"PATH": short, "CLOUDSDK_CONFIG": None})
    assert result.stdout.strip() == web.place
