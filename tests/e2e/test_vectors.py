"""Argument vectors: those that Ansible sends, and those that gcloud gets, here from a recording stand-in."""
import json
import re
import shlex
from pathlib import Path

import pytest

from helpers import B, qualified

pytestmark = pytest.mark.only("gcloud")
FIXTURES = Path(__file__).parents[1] / "fixtures/argv.jsonl"
VM_OF = {"10.132.0.2": "by-address", "::1": "by-ipv6", "web-1": "web-1"}


def host_index(argv):
    return next(index for index, word in enumerate(argv) if word.split("@")[-1] in VM_OF)


def for_plain_ssh(argv):
    """Without gcloud's flags, the old set-up's debris and the command."""
    return [word for word in argv[:host_index(argv) + 1]
            if not word.startswith("--") and word not in ("None", "zone", "}}")]


def check_vectors(bed, path):
    bed.write("hosts", json.dumps({"all": {"hosts": {
        name: {"ansible_host": host, "selfLink": f"projects/shop-prod/zones/{B}/instances/{name}",
               "networkInterfaces": [{"networkIP": host}], "ansible_ssh_args": f"--zone={B}"}
        for host, name in VM_OF.items()}}}))

    def resolved(argv):
        return dict(line.split(" ", 1) for line in bed.run("ssh", "-G", *argv).stdout.splitlines())

    vectors = [json.loads(line) for line in path.read_text().splitlines()]
    for vector in vectors:
        at = int(vector["argv"][0] == "None")
        plan = bed.run("iap" + vector["tool"], *vector["argv"][:at], "--dry-run", *vector["argv"][at:]).stdout
        words = shlex.split(plan)
        call = words[len(words) - 1 - words[::-1].index("/usr/bin/" + vector["tool"]):]
        assert not [word for word in call[:call.index("--")] if word.startswith("--")]
        if vector["tool"] != "ssh":
            # Only an IPv6 address keeps its brackets.
            assert not [word for word in call[call.index("--"):] if re.match(r"\[[^:]*\]", word)]
        elif "-O" not in vector["argv"]:
            ours, theirs = resolved(call[1:call.index("--") + 2]), resolved(for_plain_ssh(vector["argv"]))
            assert all(ours[name] == theirs[name] for name in ("hostname", "user", "port")), vector
            assert ours["proxycommand"].endswith(f"/instances/{VM_OF[theirs['hostname']]} {theirs['port']}"), vector
            assert call[call.index("--") + 2:] == vector["argv"][host_index(vector["argv"]) + 1:]
        else:
            # -O shows its host, user and port in the socket that it picks.
            at = vector["argv"].index("-O")
            theirs = resolved(for_plain_ssh(vector["argv"]))
            same = bed.run("iapssh", "--dry-run", *for_plain_ssh(vector["argv"][:at] + vector["argv"][at + 2:])[:-1],
                           "-l", theirs["user"], "-p", theirs["port"], theirs["hostname"], "true").stdout
            assert next(word for word in call if word.startswith("ControlPath=")) in same
    return len(vectors)


def test_captured_vectors_agree_with_ssh(bed):
    assert check_vectors(bed, FIXTURES) > 40


@pytest.fixture
def recorded(bed, web):
    bed.script(bed.bin / "gcloud", f'test -f {bed.key}.pub && printf "%s\\n" "$@"')
    return lambda *argv: bed.run(argv[0], "--reuse=no", "--enrol=yes", *argv[1:]).stdout.splitlines()


def test_gcloud_ssh_gets_its_flags_and_nothing_of_ansibles(bed, recorded):
    bed.key.with_suffix(".pub").unlink()
    argv = recorded("iapssh", "-C", "-o", "ControlMaster=auto", "-o", 'User="deploy"', "-o", "Port=2222", "-o",
                    "StrictHostKeyChecking=no", "-o", 'ControlPath="/x"', "--account", "a@example.com", "--novel=1",
                    "--quiet", "-tt", "[web-1]", "echo --zone=x")
    flags, rest = argv[:argv.index("--")], argv[argv.index("--") + 1:]
    assert flags == ["compute", "ssh", "deploy@web-1", "--project=shop-prod", f"--zone={B}", "--account=a@example.com",
                     "--tunnel-through-iap", "--novel=1", "--strict-host-key-checking=no", "--ssh-flag=-p2222",
                     "--verbosity=error", "--quiet"]
    assert rest[0] == "-T" and rest.count("-t") == 2 and "-C" in rest and rest[-2:] == ["--", "echo --zone=x"]
    assert not [word for word in rest if "/x" in word or "auto" in word]


def test_gcloud_scp_gets_hosts_without_brackets(web, recorded):
    assert recorded("iapscp", "-r", "/a b [1]:c", f"[{qualified(web)}]:'/t[1]'")[:7] == [
        "compute", "scp", "/a b [1]:c", "web-1:'/t[1]'", "--project=shop-prod", f"--zone={B}", "--tunnel-through-iap"]
    assert recorded("iapscp", "-P", "2222", "--", "ada@[web-1]:/co:lon", "-x")[2:4] == ["ada@web-1:/co:lon", "./-x"]
