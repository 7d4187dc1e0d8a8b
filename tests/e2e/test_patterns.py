"""Which hosts a pattern chooses."""
import json
import random

import pytest

from cloud.bed import ANSIBLE
from helpers import B, C, qualified, refusal
from test_terminal import terminal  # noqa: F401

# Prints the hosts of each pattern, from one start of Ansible's own command.
LIST_HOSTS = """
import contextlib, io, json, sys
from ansible.cli.adhoc import AdHocCLI
from ansible.utils.context_objects import GlobalCLIArgs
from ansible import context

found = []
for pattern in json.load(sys.stdin):
    GlobalCLIArgs._Singleton__instance = None
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(Exception):
        AdHocCLI(["ansible", "--list-hosts", pattern]).run()
    assert context.CLIARGS["args"] == pattern
    found.append(out.getvalue().split()[2:])
print(json.dumps(found))
"""


@pytest.fixture
def shop(bed):
    vms = [bed.world.add_vm("shop-prod", B, name, labels=labels) for name, labels in (
        ("db-1", {"role": "db"}), ("web-1", {"role": "web"}), ("web-2", {"role": "web", "tier": "canary"}))]
    bed.write("hosts", f"[web]\nweb-1\nweb-2\n[db]\ndb-1\n[spare]\n[all:vars]\nproject=shop-prod\nzone={B}")
    bed.enrol()
    return vms


def chosen(bed, *patterns):
    plan = bed.run("iapssh", "run", "--dry-run", *patterns, "--", "true").stdout
    return [line.split()[0] for line in plan.splitlines()[1:]]


def nothing_runs(bed, *patterns, status=1):
    result = bed.run("iapssh", "run", "--wait=0", *patterns, "--", "echo ran", status=status)
    assert result.stdout == "" and not bed.connections()
    return result.stderr


def test_a_term_means_the_same_with_and_without_a_sign(bed, shop):
    db = shop[0]
    for term in (db.address, qualified(db), db.path, str(db.id), "role=db", "d*"):
        assert chosen(bed, f"all:!{term}") == ["web-1", "web-2"] and chosen(bed, f"all:&{term}") == ["db-1"]
    assert chosen(bed, "all:!spare:!localhost") == ["db-1", "web-1", "web-2"]
    assert chosen(bed, "db:spare") == ["db-1"]


def test_a_term_that_chooses_nothing_runs_nothing(bed, shop):
    for term in ("!dbb", "!10.9.9.9", "!role=dbb", f"!db-1.{C}.shop-prod", "!", "x*"):
        assert "no host matches" in nothing_runs(bed, "web:" + term)
    assert "dbb: no VM in shop-prod" in nothing_runs(bed, "web:dbb")
    assert "no host matches dbb" in nothing_runs(bed, f"--zone={B}", "--project=shop-prod", "web-1", "dbb")
    for pattern in ("all:!~db", "all:!db[0]", "role=web,tier=canary"):
        assert "the pattern '" in nothing_runs(bed, pattern, status=2)


def test_numbers_in_brackets_are_read_as_clush_does(bed):
    bed.inventory([bed.world.add_vm("shop-prod", B, f"web-{n}", labels={"shard": str(n)}) for n in (1, 2, 10, 11, 12)])
    assert chosen(bed, "web-[10-12]") == chosen(bed, "shard=[10-12]") == ["web-10", "web-11", "web-12"]
    assert chosen(bed, "all:!web-[2,10-11]") == ["web-1", "web-12"]
    assert "web-12 to clush and pdsh, and web-1, web-2 to the shell" in nothing_runs(bed, "web-[12]", status=2)


def test_zones_are_looked_up_again_after_an_outage(bed, shop):
    bed.write("hosts", "[web]\nweb-1\nweb-2\n[all:vars]\nproject=shop-prod")

    def in_outage(errors, *words, status=0):
        for path in bed.state.glob("caches/*/list-*"):
            path.unlink()
        bed.faults.api_errors = [503] * errors
        return bed.run("iapssh", *words, status=status)

    assert in_outage(2, "run", "--wait=60", "web", "--", "echo").stdout.count("web-") == 2 and not bed.faults.api_errors
    assert in_outage(2, "open", "--wait=60", "web").stdout == "Opened 2 of 2.\n" and not bed.faults.api_errors
    said = in_outage(1000, "run", "--wait=0", "web", "--", "true", status=1).stderr
    assert "web-2: iapssh: " in said and "currently unavailable" in said and "no known project" not in said


def test_an_empty_group_is_said_to_be(bed, shop):
    assert "the group spare is empty" in nothing_runs(bed, "spare")
    assert "the group spare is empty" in refusal(bed, "spare", "true")
    bed.ansible_cfg(iapssh=f"project = shop-prod\n[gcloud]\nzone = {B}")
    assert "the group spare is empty" in refusal(bed, "ada@spare", "true")


def test_an_excluded_vm_is_not_reached_under_another_name(bed, shop):
    assert "are one VM" in nothing_runs(bed, qualified(shop[0]), "web", "!db")
    bed.write("hosts", f"web-1\ndb-1\nbackup ansible_host={shop[0].address}\n[all:vars]\nproject=shop-prod")
    assert "backup is chosen and db-1 is excluded" in nothing_runs(bed, "all:!db-1")
    assert chosen(bed, "all:!db-*") == ["web-1"]


def test_unknown_labels_are_not_absent_ones(bed, shop):
    bed.write("hosts", f"web-1 zone={B}\nweb-2 zone=dmz\n[all:vars]\nproject=shop-prod")
    result = bed.run("iapssh", "run", "role=web", "--", "echo ran", status=1)
    assert result.stdout == "web-1: ran\n" and result.stderr.endswith("web-2 (never connected)\n")


def test_ls_names_are_the_hosts_of_ls(bed, shop):
    bed.write("hosts", f"front ansible_host=web-1\ndb-1\n[all:vars]\nproject=shop-prod\nzone={B}")
    for patterns, names in (([], "db-1\nfront\n"), (["role=web"], "front\n"), ([shop[1].id], "front\n")):
        assert bed.run("iapssh", "ls", "--names", *patterns).stdout == names
    calls = bed.counts["api"]
    assert bed.run("iapssh", "ls", "--names", "--cached").stdout.split() == ["db-1", "front", "web-1"]
    assert bed.counts["api"] == calls


def test_a_call_by_group_or_label(bed, shop):
    db, _, canary = shop
    assert bed.where("db") == bed.where("ada@role=db") == db.place and bed.where("web:&tier=canary") == canary.place
    for pattern in ("web", "role=web"):
        assert f"{pattern} fits 2 hosts: web-1, web-2" in refusal(bed, pattern, "true")
    bed.ansible_cfg(iapssh=f"project = shop-prod\n[gcloud]\nzone = {B}")
    assert bed.where("db") == db.place
    named_db = bed.world.add_vm("shop-prod", B, "db")
    assert bed.where("db") == named_db.place


def test_a_terminal_is_asked_which(bed, web, terminal):  # noqa: F811
    other = bed.world.add_vm("shop-prod", B, "web-2", labels={"role": "web"})
    web.labels = other.labels
    bed.write("hosts", "[web]\nweb-1\nweb-2\n[all:vars]\nproject=shop-prod")
    terminal.type("iapssh web; echo status $?.", f"2  web-2  web-2  {B}  shop-prod\nWhich one? [1-2]")
    terminal.type("3", "status 255.")
    terminal.type("iapssh role=web", "role=web\n   HOST")
    terminal.type("2", "\n$")
    terminal.type("echo $VM", other.place)


def generated_pattern(generator, names):
    def term():
        name = generator.choice(names)
        cut = generator.randrange(1, len(name))
        odd = [name[:cut] + "*", "*" + name[cut:], name[:-1] + "?", name[:-1] + "[!1]", name[:-1] + "[12]*", name + "x",
               name + generator.choice(["[0]", "[-1]", "[0:1]", "[1:]"]), "~" + name[:cut], ""]
        return generator.choice(["", "", "!", "&"]) + (name if generator.random() < 0.65 else generator.choice(odd))

    joint = generator.choice([":", ":", ",", ", ", " "])
    first, *others = (term() for _ in range(generator.randint(1, 3)))
    return first + "".join((joint if generator.random() < 0.9 else ",") + other for other in others)


@pytest.mark.parametrize("seed, count", [(1, 30), pytest.param(2, 400, marks=pytest.mark.slow)])
def test_run_chooses_what_ansible_does_or_refuses(bed, seed, count):
    hosts = ["web-1", "web-2", "web3", "db-1", "db-2", "app", "cache", "lone"]
    for name in hosts:
        bed.world.add_vm("shop-prod", B, name)
    bed.write("hosts", "lone\n[web]\nweb-1\nweb-2\nweb3\n[db]\ndb-1\ndb-2\n[blue]\nweb-1\ndb-1\napp\n[app]\napp\n"
                       "[cache]\ncache\ndb-2\n[spare]\n[shop:children]\nweb\ndb\nspare\n"
                       f"[all:vars]\nproject=shop-prod\nzone={B}")
    generator = random.Random(seed)
    names = hosts + 2 * ["all", "web", "db", "blue", "shop"] + ["spare", "ungrouped"]
    patterns = [generated_pattern(generator, names) for _ in range(count)]
    python = ANSIBLE["2.14"] / "python3"
    judged = json.loads(bed.run(python, "-c", LIST_HOSTS, input=json.dumps(patterns)).stdout)
    agreed = 0
    for pattern, expected in zip(patterns, judged):
        result = bed.run("iapssh", "run", "--dry-run", pattern, "--", "true", status=None)
        ours = [line.split()[0] for line in result.stdout.splitlines()[1:]]
        if result.returncode == 0:
            assert ours == sorted(expected), pattern
            agreed += 1
        else:
            assert not ours and result.stderr.startswith("iapssh: "), pattern
    assert agreed > sum(map(bool, judged)) / 2 > count / 8
