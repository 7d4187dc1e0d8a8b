"""What ssh_config says of a host counts as if it had been typed. test_beside_ssh.py has the routes in breadth."""
import socket
from subprocess import PIPE

import pytest

from cloud.bed import wait_until
from cloud.guest import free_port
from helpers import B, landed, qualified


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def test_match_sees_the_inventorys_user_by_hand_as_in_a_run(bed, web):
    other = bed.world.add_vm("shop-prod", B, "web-2")
    bed.enrol("deploy")
    bed.write("hosts", "web-1 project=shop-prod ansible_user=deploy")
    bed.write(bed.home / ".ssh/config", "Match user deploy\n  HostName web-2\n")
    assert landed(bed) == [bed.where("web-1")] == [other.place]


@pytest.mark.parametrize("reuse", ["yes", "no"])
def test_a_forward_is_listed_and_ends_with_its_call(bed, twins, reuse):
    bed.env["IAPSSH_REUSE"] = reuse
    port = free_port()
    bed.write(bed.home / ".ssh/config", f"Host web-1\n  LocalForward {port} localhost:7\n")
    shell = bed.start("iapssh", "web-1", "cat", stdin=PIPE)
    wait_until(lambda: listens(port))
    assert str(port) in bed.run("iapssh", "status").stdout
    bed.finish(shell, input="")
    assert not listens(port)
    # ssh would not apply that block to another name of the VM.
    assert bed.where(qualified(twins[0])) == twins[0].place
    assert not listens(port)


def test_an_alias_brings_its_login_and_all_other_options(bed, web):
    key, public = bed.own_key()
    web.local_users["ops"] = public
    web.ports[2222] = "ssh"
    del web.ports[22]
    bed.write(bed.home / ".ssh/config", f"""
        Host front
          HostName web-1
          User ops
          Port 2222
          IdentityFile {key}
          RequestTTY force
        """)
    assert bed.run("iapssh", "front", "test -t 0 && echo $USER@$VM").stdout.split() == ["ops@" + web.place]
    tunnels = bed.counts["tunnels"]
    bed.run("iapscp", "hosts", "front:copy")
    assert (bed.vm_home(web, "ops") / "copy").exists()
    assert not bed.world.writes and bed.counts["tunnels"] == tunnels


def test_an_agent_is_forwarded_to_the_name_that_asks_for_it(bed, web):
    public = bed.start_agent()
    bed.write(bed.home / ".ssh/config", "Host front\n  HostName web-1\n  ForwardAgent yes\n")
    keys = [bed.run("iapssh", host, "ssh-add -L", status=None).stdout.strip() for host in ("web-1", "front", "web-1")]
    assert keys == ["", public, ""]
