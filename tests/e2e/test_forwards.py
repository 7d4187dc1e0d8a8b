"""iapssh forward, and ssh's own forwards."""
import contextlib
import http.server
import os
import random
import re
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from subprocess import DEVNULL, PIPE

import pytest

from cloud.bed import ACCOUNT, SOURCE, wait_until
from cloud.guest import free_port
from helpers import B, C, adhoc_argv, qualified, refusal


def start_forward(bed, *ports):
    forward = bed.start("iapssh", "forward", "web-1", *ports)
    return forward, [int(re.search(r"127\.0\.0\.1:(\d+)", forward.stderr.readline())[1]) for _ in ports]


def answer(port):
    with socket.create_connection(("127.0.0.1", port), timeout=200) as connection:
        connection.sendall(b"SSH-2.0-x\r\n")
        return connection.makefile("rb").readline()


def is_closed(port):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) != 0


def is_served(port):
    with contextlib.suppress(OSError):
        return answer(port)


def echo_behind(bed):
    return f"localhost:{bed.emulator.echo.sockets[0].getsockname()[1]}"


def in_background(bed, *arguments, **options):
    """The local ports. It returns only if the forward has let go of both pipes."""
    said = bed.run("iapssh", "forward", *arguments, **options).stderr
    return [int(port) for port in re.findall(r"forwarding 127\.0\.0\.1:(\d+)", said)]


@pytest.mark.both
def test_forward_serves_many_clients(bed, web, tunnel):
    forward, [port] = start_forward(bed, "0:7")
    count = 40 if tunnel == "native" else 10
    everyone = threading.Barrier(count)

    def client(seed):
        payload = random.Random(seed).randbytes(50_000)
        with socket.create_connection(("127.0.0.1", port), timeout=200) as connection:
            connection.sendall(payload)
            answer = connection.makefile("rb").read(len(payload))
            everyone.wait(200)
        return answer == payload

    with ThreadPoolExecutor(count) as pool:
        assert all(pool.map(client, range(count)))
    assert bed.counts["tunnels"] == count + 1  # the first was its test
    assert len(bed.gcloud_starts()) == (tunnel == "gcloud")
    assert "cannot listen" in refusal(bed, "forward", "web-1", f"{port}:7")
    forward.terminate()
    wait_until(lambda: not bed.processes())
    assert not bed.connections()


@pytest.mark.only("gcloud")
def test_gclouds_forward_tells_of_a_refused_client_takes_up_a_new_token_and_outlives_gcloud(bed, web):
    forward, [port] = start_forward(bed, "0:7")
    web.refusals = [4033]
    assert not is_served(port) and "may not tunnel to it (4033)" in forward.stderr.readline()
    assert is_served(port) and sum("start-iap-tunnel" in start for start in bed.gcloud_starts()) == 1
    bed.world.tokens.clear()
    bed.write(bed.token_file, bed.world.issue_token(ACCOUNT))
    wait_until(lambda: is_served(port))
    web.status = "TERMINATED"
    [gcloud] = [number for number, title in bed.processes().items() if "--local-host-port" in title]
    os.kill(gcloud, signal.SIGKILL)
    assert "is stopped" in bed.finish(forward, status=255).stderr


@pytest.mark.both
def test_a_script_starts_a_master_and_ends_it_by_its_path(bed, web):
    local, echo = free_port(), bed.emulator.echo.sockets[0].getsockname()[1]
    start = ["iapssh", "-M", "-S", "s", "-fNT", "-L", f"{local}:localhost:{echo}", "web-1"]
    with open(bed.root / "said", "w") as said:
        bed.run(*start, stdout=said, stderr=said)
    assert answer(local) == b"SSH-2.0-x\r\n"
    tunnels = bed.counts["tunnels"]
    assert bed.where("-S", "s", "web-1") == web.place and bed.counts["tunnels"] == tunnels
    assert "Master running" in bed.run("ssh", "-S", "s", "-O", "check", "vm").stderr
    bed.run("iapssh", "--persist=10m", "-i", bed.key, "web-1", "true")
    bed.run("iapssh", "-S", "s", "-O", "exit", "web-1")
    wait_until(lambda: not any(row["forwards"] for row in bed.connections()))
    with pytest.raises(ConnectionError):
        answer(local)
    assert "no connection is open" in refusal(bed, "-S", "s", "-O", "exit", "-i", bed.key, "web-1")
    assert bed.connections() and not os.path.lexists(bed.work / "s")


def test_a_runs_remote_forward_never_reaches_another_runs_target(bed, web):
    port, sshd, echo = free_port(), bed.emulator.ssh_port(web), bed.emulator.echo.sockets[0].getsockname()[1]
    ask = f"bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port}; echo echoed >&3; head -n1 <&3'"

    def run_to(target, command=ask):
        return adhoc_argv("-a", command, f"--ssh-extra-args=-R {port}:127.0.0.1:{target}")

    first = bed.start(*run_to(sshd, f"{ask}; touch first; until [ -e go ]; do sleep 0.1; done"))
    wait_until((bed.vm_home(web) / "first").exists)
    assert "another run" in bed.run(*run_to(echo), status=4).stdout
    (bed.vm_home(web) / "go").touch()
    assert "SSH-2.0" in bed.finish(first).stdout
    assert "echoed" in bed.run(*run_to(echo)).stdout and bed.counts["tunnels"] == 1


def test_forward_tests_the_way_first(bed, web):
    stopped = qualified(bed.world.add_vm("shop-prod", B, "off", status="TERMINATED"))
    for host, ports, words in [(stopped, "0:7", "is stopped"), (stopped, "0:db:5432", "is stopped"),
                               (f"gone.{B}.shop-prod", "0:7", "does not exist"),
                               ("web-1", "0:9", "cannot reach port 9")]:
        message = refusal(bed, "forward", "--wait=0", host, ports)
        assert words in message and "forwarding" not in message
    assert "is not LOCAL:HOST:PORT" in bed.run("iapssh", "forward", "web-1", "1:a b:2", status=2).stderr


@pytest.mark.both
def test_several_ports_and_a_host_behind_the_vm_are_listed_and_closed(bed, web):
    behind = echo_behind(bed)
    forward, ports = start_forward(bed, "0:22", f"0:{behind}")
    assert answer(ports[0]).startswith(b"SSH-2.0-OpenSSH") and answer(ports[1]) == answer(ports[1]) == b"SSH-2.0-x\r\n"
    assert bed.emulator.guest(web).times_logged("Accepted publickey") == 1
    local = free_port()
    with open(bed.root / "said", "w") as said:
        bed.run("iapssh", "-fN", "-L", f"{local}:{behind}", "web-1", stdout=said, stderr=said)
    assert answer(local) == b"SSH-2.0-x\r\n"

    forwards = [[], [f"-L {local}:{behind}"], [f"{ports[0]}:22", f"{ports[1]}:{behind}"]]
    assert [row["forwards"] for row in bed.connections()] == forwards
    assert f"-L {local}:{behind}" in bed.run("iapssh", "status").stdout
    assert bed.run("iapssh", "close", "web-*").stdout.count("Closed ") == 3
    bed.finish(forward)
    wait_until(lambda: not bed.processes())
    for port in (*ports, local):
        with pytest.raises(ConnectionRefusedError):
            answer(port)


@pytest.mark.both
def test_a_forward_in_the_background_outlives_its_starter_and_ends_port_by_port(bed, web):
    bed.write("hosts", f"[db]\nweb-1 zone={B} project=shop-prod\n")
    readable, writable = os.pipe()
    own, behind, last = in_background(bed, "--background", "db", "0:7", *[f"0:{echo_behind(bed)}"] * 2,
                                      pass_fds=[writable])
    os.close(writable)
    assert os.read(readable, 1) == b""
    os.close(readable)
    assert answer(own) and answer(behind)
    [[user]] = [row["used_by"] for row in bed.connections() if row["forwards"]]
    assert user["kind"] == "forward" and os.getsid(user["process"]) == user["process"]
    assert "cannot listen" in refusal(bed, "forward", "-f", "db", f"{own}:7")

    deploy = bed.start("iapssh", "web-1", "echo started; read x; echo finished", stdin=PIPE)
    assert deploy.stdout.readline() == "started\n"
    with socket.create_connection(("127.0.0.1", behind), timeout=60) as cut, \
            socket.create_connection(("127.0.0.1", last), timeout=60) as kept:
        for client in (cut, kept):
            client.sendall(b"a")
            assert client.recv(1) == b"a"
        assert bed.run("iapssh", "close", f"--port={own}", "--port", behind).stdout.count("Closed the forward") == 2
        assert is_closed(own) and is_closed(behind) and cut.recv(1) == b""
        kept.sendall(b"b")
        assert kept.recv(1) == b"b"
    assert [row["forwards"] for row in bed.connections()] == [[], [f"{last}:{echo_behind(bed)}"]]
    assert "No forward on port" in bed.run("iapssh", "close", f"--port={last}", f"--zone={C}").stdout
    for port in ("", "db", "0", "65536"):
        assert "is not a port" in bed.run("iapssh", "close", "--port", port, status=2).stderr
    bed.run("iapssh", "close", f"--port={last}")
    assert [row["forwards"] for row in bed.connections()] == [[]] and is_closed(last)
    assert bed.finish(deploy, input="\n").stdout == "finished\n"


@pytest.mark.both
def test_a_forwards_host_may_be_a_label_that_fits_one_vm(bed, web):
    web.labels = {"role": "db", "tier": "back"}
    bed.inventory([web, bed.world.add_vm("shop-prod", B, "web-2", labels={"tier": "back"})])
    assert "fits 2 hosts: web-1, web-2" in refusal(bed, "forward", "-f", "tier=back", "0:7")
    assert not bed.processes()
    [port] = in_background(bed, "-f", "role=db", "0:7")
    assert answer(port) and [row["vm"] for row in bed.connections()] == ["web-1"]


@pytest.mark.both
def test_close_with_a_port_ends_one_of_sshs_own_forwards(bed, web):
    first, second, beside, added = (free_port() for _ in range(4))
    behind = echo_behind(bed)
    bed.run("iapssh", "-fN", f"-L127.0.0.1:{first}:{behind}", f"-oLocalForward={second} {behind}", "web-1",
            stdout=DEVNULL, stderr=DEVNULL)
    config = bed.write("ssh_config", f"Host web-1\n  LocalForward {beside} {behind}\n")
    shell = bed.start("iapssh", "-F", config, "web-1", "echo started; read x; echo finished", stdin=PIPE)
    assert shell.stdout.readline() == "started\n"
    bed.where("web-1")
    bed.run("iapssh", "-O", "forward", f"-L{added}:{behind}", "web-1")
    left = {first, second, beside, added}
    for port in (first, beside, added, second):
        assert "Closed the forward" in bed.run("iapssh", "close", f"--port={port}").stdout
        left.remove(port)
        assert is_closed(port) and not any(map(is_closed, left))
    assert [row["forwards"] for row in bed.connections()] == [[], []]  # the shell's, and the shared one
    assert bed.finish(shell, input="\n").stdout == "finished\n"


def break_the_network(bed):
    """The link is dead, and the client learns that when it next sends."""
    bed.faults.cuts_up, bed.faults.cut_code = [0], 4010


@pytest.mark.both
def test_the_first_client_after_a_break_in_the_network_is_served(bed, web):
    forward, [port] = start_forward(bed, f"0:{echo_behind(bed)}")
    assert answer(port)
    break_the_network(bed)
    assert answer(port) == b"SSH-2.0-x\r\n" and (bed.counts["cuts"], bed.counts["tunnels"]) == (1, 2)


@pytest.mark.both
def test_a_closed_port_behind_the_vm_is_named(bed, web):
    closed = free_port()
    forward, [port] = start_forward(bed, f"0:localhost:{closed}")
    assert not is_served(port)
    assert f"web-1 (shop-prod/{B}): the VM cannot connect to localhost:{closed}. Check" in forward.stderr.readline()
    assert not is_closed(port)


@pytest.mark.both
def test_a_redirected_log_keeps_every_line(bed, web):
    port, nowhere, log = free_port(), free_port(), bed.work / "log"
    with open(log, "w") as file:
        bed.start("iapssh", "forward", "web-1", f"{port}:{echo_behind(bed)}", f"{nowhere}:localhost:{free_port()}",
                  stderr=file)
    wait_until(lambda: log.read_text().count("forwarding") == 2)
    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        client.sendall(b"a")
        assert client.recv(1) == b"a"
        break_the_network(bed)
        client.sendall(b"b")
        assert client.recv(1) == b""
    before = wait_until(lambda: log.read_text().count("\n") > 2 and log.read_text())
    assert not is_served(nowhere)
    after = wait_until(lambda: log.read_text() != before and log.read_text())
    assert after.startswith(before)


def make_again(bed, zone):
    old = bed.world.vms.pop()
    return bed.world.add_vm(old.project, zone, old.name)


@pytest.mark.both
def test_a_forward_whose_vm_is_made_again_goes_where_a_new_one_would_or_ends(bed, web):
    forward, [port] = start_forward(bed, "0:7")
    bed.inventory([make_again(bed, C)])
    wait_until(lambda: is_served(port))
    assert [row["zone"] for row in bed.connections()] == [C]
    make_again(bed, B)  # and the inventory still says C
    assert not is_served(port)
    said = bed.finish(forward, status=255, timeout=60).stderr
    assert f"does not exist. shop-prod has a VM of that name in {B}" in said and "'wait'" not in said
    assert is_closed(port)


def test_a_forward_behind_a_vm_of_no_stated_zone_finds_it_again(bed, web):
    bed.write("hosts", "web-1 project=shop-prod\n")
    forward, [port] = start_forward(bed, f"0:{echo_behind(bed)}")
    make_again(bed, C)
    break_the_network(bed)
    wait_until(lambda: is_served(port))
    assert bed.run("iapssh", "close", "web-1").stdout.count(f"web-1 (shop-prod/{C})") == 2
    bed.finish(forward)


@pytest.mark.both
def test_close_takes_a_forward_to_the_hosts_former_vm_and_spares_one_to_a_namesake(bed, web):
    forward, [port] = start_forward(bed, "0:7")
    bed.inventory([bed.world.add_vm("shop-prod", C, "web-1")])
    assert bed.run("iapssh", "close", "web-1").stdout == "No connection to close.\n"
    bed.world.vms.remove(web)
    assert f"Closed web-1 (shop-prod/{B})" in bed.run("iapssh", "close", "web-1").stdout
    assert is_closed(port) and bed.finish(forward)


def test_the_winrm_recipe_brings_ansibles_request_to_the_vm(bed):
    class WinRm(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_error(401)

    asked, port = [], str(free_port())
    recipe = (SOURCE / "docs/recipes.md").read_text().replace("15986", port)
    with http.server.HTTPServer(("127.0.0.1", 0), WinRm) as server:
        server.socket = bed.emulator.tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        bed.world.add_vm("shop-prod", B, "win-1", windows=True, ports={5986: server.server_port})
        bed.write("hosts", re.search("^win-1 .*", recipe, re.M)[0])
        forward = bed.start(*re.search("^iapssh forward .*", recipe, re.M)[0].split())
        assert "forwarding" in forward.stderr.readline()
        result = bed.run("ansible", "win-1", "-m", "raw", "-a", "dir", "-e", "ansible_user=pat ansible_password=x",
                         env={"NO_PROXY": "127.0.0.1"}, status=4)
        server.shutdown()
    assert "credentials were rejected" in result.stdout and asked[0][0] == "/wsman" and b"Envelope" in asked[0][1]
