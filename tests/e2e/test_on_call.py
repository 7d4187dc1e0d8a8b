"""Finding VMs from any folder."""
import json
import re
from subprocess import PIPE

import pytest

from helpers import B, C, echo, landed, planned, refusal


@pytest.fixture
def environments(bed, twins):
    """prod and stage. Gives the file, and leaves the bed in another folder."""
    bed.enrol("deploy")
    twins[1].ports = {2222: "ssh", 7: "echo"}
    bed.write("stage", f"[web]\nweb-1 zone={B} project=shop-stage ansible_user=deploy ansible_port=2222")
    bed.work = bed.work.rename(bed.root / "my 100% $project; é")
    bed.run("iapssh", "env", "add", "prod")
    bed.run("iapssh", "env", "add", "stage", "-i", "stage")
    bed.project, bed.work = bed.work, bed.root / "elsewhere"
    bed.work.mkdir()
    return bed.home / ".config/iapssh/environments"


def test_an_environment_is_reached_from_any_folder(bed, twins, environments):
    prod, stage = twins
    other = {"ANSIBLE_INVENTORY": bed.project / "hosts", "IAPSSH_PROJECT": "shop-prod"}
    assert bed.run("iapssh", "web-1.stage", "echo $USER $VM", env=other).stdout == f"deploy {stage.place}\n"
    assert bed.where("web-1.prod") == prod.place and bed.where("--env", "stage", "ada@web-1") == stage.place
    bed.write("f", "hello")
    bed.run("iapscp", "f", "web-1.stage:")
    bed.run("iapscp", "web-1.stage:f", "web-1.prod:g")
    assert (bed.vm_home(prod) / "g").read_text() == "hello"
    assert bed.run("iapssh", "run", "web.stage", "--", "echo $VM").stdout == f"web-1: {stage.place}\n"
    echo(bed.start("iapssh", "proxy", "web-1.stage", "7", stdin=PIPE, text=False), b"x")
    assert "shop-stage" in bed.run("iapssh", "ls", "--env=stage").stdout
    assert "ran as deploy" in bed.run("iapssh", "--env", "stage", "doctor", "web-1").stdout
    bed.write(bed.home / ".ssh/config", bed.run("iapssh", "ssh-config", "--wildcard", "stage").stdout)
    assert bed.run("ssh", "web-1.stage", "echo $USER $VM").stdout == f"deploy {stage.place}\n"
    bed.run("iapssh", "close", "--env", "stage")
    assert [row["project"] for row in bed.connections()] == ["shop-prod"]


def test_a_name_keeps_its_meaning_or_is_refused(bed, twins, environments):
    db = bed.world.add_vm("shop-prod", C, "db-1")
    bed.ansible_cfg()
    bed.write("hosts", "".join(f"{name}.stage ansible_host=db-1 zone={C} project=shop-prod\n"
                               for name in ("db", "web-1")))
    assert planned(bed, "db.stage") == db.place and landed(bed, pattern="web-1.stage") == [db.place]
    assert "could be that host of this inventory, or web-1 in" in refusal(bed, "web-1.stage", "true")
    assert "two environments" in refusal(bed, "--env=prod", "web-1.stage", "true")
    assert "not all in one environment" in bed.run("iapssh", "ls", "web-1.prod", "db-1", status=2).stderr
    bed.run("iapssh", "env", "add", "shop-prod")
    assert planned(bed, f"web-1.{B}.shop-prod") == twins[0].place


def test_the_file_of_environments_is_a_persons_to_edit(bed, twins, environments):
    def names():
        return [one["name"] for one in json.loads(bed.run("iapssh", "env", "--json").stdout)]

    clean = environments.read_text()
    assert clean == (f"[iapssh]\nversion = 1\n\n[prod]\nfolder = {bed.project}\n\n"
                     f"[stage]\nfolder = {bed.project}\ninventory = stage\n")
    typed = "\ufeff# mine\n" + clean.replace("inventory = stage", 'Inventory: "stage"  ')
    edited = typed.replace("\n", "\r\n").encode()
    environments.write_bytes(edited)
    assert planned(bed, "web-1.stage") == twins[1].place
    bed.run("iapssh", "env", "add", "third", cwd=bed.project)
    assert names() == ["prod", "stage", "third"]
    assert "already" in bed.run("iapssh", "env", "add", "prod", "-i", "stage", cwd=bed.project, status=1).stderr
    bed.run("iapssh", "env", "add", "odd", "-i", bed.write("project/a #1", "web-1"), cwd=bed.project)
    assert json.loads(bed.run("iapssh", "env", "--json").stdout)[-1]["inventory"].endswith("a #1")
    bed.run("iapssh", "env", "remove", "odd")
    bed.run("iapssh", "env", "remove", "third")
    assert environments.read_bytes() == edited
    for old, new, words in (("inventory", "inventroy", "line 9: 'inventroy' is not"), ("= 1", "= 2", "line 2: a newer"),
                            ("= stage", "= stage # old", "line 9: this may end in a comment"),
                            ("[prod]", "[Prod]", "line 4: a name has"), ("[stage]", "stage", "line 7: this is not"),
                            ("\n", "\r", "line 1: a carriage"), ("[stage]", "#\r[stage]", "line 7: a carriage")):
        environments.write_text(clean.replace(old, new))
        assert words in refusal(bed, "web-1.stage", "true")
        assert words in bed.run("iapssh", "env", "remove", "prod", status=1).stderr
        assert environments.read_bytes() == clean.replace(old, new).encode()
    for name in ("a.b", "Stage", "iapssh"):
        bed.run("iapssh", "env", "add", name, cwd=bed.project, status=2)


@pytest.mark.both
def test_labels_ids_and_several_projects(bed, twins):
    def hosts(*arguments, field="host"):
        return [row[field] for row in json.loads(bed.run("iapssh", "ls", "--json", *arguments).stdout)]

    prod, stage = twins
    db = bed.world.add_vm("shop-prod", C, "db-1", labels={"role": "db", "tier": "gold"})
    prod.labels, stage.labels = {"role": "web", "tier": "gold"}, {"role": "web"}
    bed.enrol("deploy")
    bed.write("hosts", f"[blue]\nfront ansible_host=web-1 zone={B} ansible_user=deploy\ndb-1\n"
                       "[all:vars]\nproject=shop-prod")
    assert hosts("role=web") == hosts("tier=g*:!role=db") == hosts(prod.id) == hosts(f"blue:!{db.id}") == ["front"]
    assert bed.run("iapssh", prod.id, "echo $USER $VM").stdout == f"deploy {prod.place}\n"
    assert "has this id" in refusal(bed, stage.id, "true")
    assert hosts("--project=shop-prod,shop-stage", "role=web", field="project") == ["shop-prod", "shop-stage"]
    assert hosts("--project=shop-prod", "--project=shop-stage", stage.id, field="id") == [str(stage.id)]
    table = bed.run("iapssh", "ls", "--show-labels", "--show-groups", "db-1").stdout
    assert table.split()[-2:] == ["blue", "role=db,tier=gold"]
    bed.world.deny("compute.instances.list")
    assert bed.run("iapssh", "run", "--wait=0", "front:!role=web", "--", "echo ran", status=1).stdout == ""


def test_doctor_shows_the_serial_log_of_a_vm_whose_sshd_is_dead(bed, web):
    web.ports, web.serial_log = {}, "early\r\n" * 50 + "\x1b]0;x\x07sshd: \x9b2J No space left\r\n"
    report = bed.run("iapssh", "doctor", "web-1", status=1).stdout
    assert "| \\x1b]0;x\\x07sshd: \\x9b2J No space left\n" in report and report.count("| early") == 14
    assert f"$ gcloud compute connect-to-serial-port web-1 --project=shop-prod --zone={B}" in report
    bed.world.deny("compute.instances.getSerialPortOutput")
    report = bed.run("iapssh", "doctor", "web-1", status=1).stdout
    assert "serial log cannot be read" in report and "connect-to-serial-port" in report


def test_a_subcommand_never_gives_way_to_a_host(bed, web):
    vm = bed.world.add_vm("shop-prod", B, "version")
    bed.inventory([vm])
    version = bed.run("iapssh", "--version").stdout
    assert bed.run("iapssh", "version").stdout == version
    assert version in bed.run("ansible", "localhost", "-m", "command", "-a", "iapssh version").stdout
    assert bed.where("ssh", "version") == vm.place and landed(bed) == [vm.place]


def test_rough_edges(bed, web):
    bed.ansible_cfg(iapssh="project = shop-prod")
    for tool in ("iapscp", "iapsftp"):
        page = bed.run(tool, "--help").stdout
        assert f"Usage: {tool} " in page and "doctor" not in page
    assert not re.search("host-var|inventory-project|--run", bed.run("iapssh", "--help").stdout)
    assert "'direct'" not in refusal(bed, "wbe-1", "true") and "'direct'" in refusal(bed, "nas.example.com", "true")
    assert "write 5432:localhost:5432" in refusal(bed, "forward", "--wait=0", "web-1", "0:5432")
    bed.ansible_cfg(iapssh="colour = yes")
    assert "A newer iapssh may know it" in refusal(bed, "web-1", "true")


def test_doctor_fails_for_a_delegated_synchronize_until_it_says_how_to_connect(bed, web):
    bed.run("iapssh", "init")
    play = """
        - hosts: all
          tasks:
            - ansible.posix.synchronize: {src: hosts, dest: copied%s}
              delegate_to: builder
        """
    bed.write("play.yml", play % "")
    assert "play.yml delegates synchronize to another host" in bed.run("iapssh", "doctor", status=1).stdout
    bed.write("play.yml", play % ", rsync_opts: [--rsh=iapssh]")
    assert "synchronize" not in bed.run("iapssh", "doctor").stdout
