"""Environments that are only a project, and the file that holds them."""
import json
import os
import shutil

import pytest

from cloud.bed import SOURCE
from helpers import planned, refusal


@pytest.fixture
def file(bed):
    path = bed.home / ".config/iapssh/environments"
    path.parent.mkdir()
    return path


def test_a_project_needs_no_ansible(bed, twins):
    (bed.root / "usr-bin").mkdir()
    for program in os.scandir("/usr/bin"):
        if not program.name.startswith("ansible"):
            (bed.root / "usr-bin" / program.name).symlink_to(program.path)
    bed.env.update(PATH=f"{bed.bin}:{bed.programs}:{bed.root}/usr-bin", IAPSSH_TUNNEL="gcloud")
    bed.work = bed.home
    stage = twins[1].place
    bed.run("iapssh", "env", "add", "stage", "--project=shop-stage", "--tunnel=native")
    assert bed.where("web-1.stage") == bed.where("--env=stage", "web-1") == stage
    assert [row["tunnel"] for row in bed.connections()] == ["native"]
    assert stage in bed.run("iapssh", "run", "--env=stage", "all", "--", "echo $VM").stdout
    bed.write(bed.home / ".ssh/config", bed.run("iapssh", "ssh-config", "--wildcard", "stage").stdout)
    assert bed.run("ssh", "web-1.stage", "echo $VM").stdout.strip() == stage
    report = json.loads(bed.run("iapssh", "doctor", "--json", "web-1.stage").stdout)
    assert {check["status"] for check in report["setup"]} == {"ok", "skip"} and "Ansible" not in str(report)
    assert "given as both" in refusal(bed, "--project=shop-prod", "web-1.stage", "true")


def test_a_file_that_0_3_0_wrote_opens_whole_and_keeps_its_lines(bed, twins, file):
    shutil.copytree(bed.work, bed.home / "shop")
    (bed.home / "shop/hosts").rename(bed.home / "shop/prod #1")
    text = (SOURCE / "tests/fixtures/environments-0.3.0").read_text().replace("/home/ada", str(bed.home))
    file.write_text(text)
    assert [planned(bed, "web-1." + name, cwd="/") for name in ("prod", "stage")] == [vm.place for vm in twins]
    bed.run("iapssh", "env", "add", "lab", "--project=shop-lab")
    assert file.read_text() == text + "\n[lab]\nproject = shop-lab\n"
    assert [(row["name"], row["inventory"], row["config"], row["settings"])
            for row in json.loads(bed.run("iapssh", "env", "--json").stdout)] == [
        ("prod", "prod #1", "", {}), ("stage", "stage", f"{bed.home}/shop/ansible.cfg", {}),
        ("lab", "", "", {"project": "shop-lab"})]


def test_a_file_that_0_4_0_wrote_opens_whole_and_keeps_its_lines(bed, twins, file):
    shop = shutil.copytree(bed.work, bed.home / "shop")
    (shop / "hosts").rename(shop / "prod #1")
    shutil.copy(shop / "ansible.cfg", shop / "other.cfg")
    bed.write(shop / "more", "nas")
    text = (SOURCE / "tests/fixtures/environments-0.4.0").read_text().replace("/home/ada", str(bed.home))
    file.write_text(text)
    assert [planned(bed, "web-1." + name, cwd="/") for name in ("prod", "stage")] == [vm.place for vm in twins]
    bed.run("iapssh", "env", "add", "new", "--project=shop-new")
    bed.run("iapssh", "env", "remove", "new")
    assert file.read_text() == text
    assert [(row["inventory"], row["config"], row["settings"], row["projects"])
            for row in json.loads(bed.run("iapssh", "env", "--json").stdout)] == [
        ("prod #1", "", {"persist": "1h", "tunnel": "native"}, ["shop-prod"]),
        ("stage,more", f"{shop}/other.cfg", {"direct": "nas, *.example.com", "enrol": "no"}, ["shop-stage"]),
        ("", "", {"guess": "no", "project": "shop-lab", "wait": "30"}, ["shop-lab"])]


def test_a_mistake_in_a_setting_names_its_line(bed, file):
    for line, words in (("tunnel = nativ", "line 5: tunnel cannot be 'nativ'"), ("tunel = native", "or a setting")):
        file.write_text(f"[iapssh]\nversion = 1\n[lab]\nproject = shop-lab\n{line}\n")
        assert words in bed.run("iapssh", "env", status=None).stderr


def test_a_dangling_link_or_a_pipe_is_not_replaced(bed, file):
    add = ["iapssh", "env", "add", "lab", "--project=shop-lab"]
    file.symlink_to("dotfiles/environments")
    assert "link to a file that does not exist" in bed.run(*add, status=1).stderr and file.is_symlink()
    file.unlink()
    os.mkfifo(file)
    assert "not a regular file" in bed.run(*add, status=1).stderr and file.is_fifo()
