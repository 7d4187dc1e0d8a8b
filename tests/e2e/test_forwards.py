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

import pytest

from cloud.bed import ACCOUNT, SOURCE, wait_until
from cloud.guest import free_port
from helpers import B, adhoc_argv, qualified, refusal


def start_forward(bed, *ports):
    forward = bed.start("iapssh", "forward", "web-1", *ports)
    return forward, [int(re.search(r"127\.0\.0\.1:(\d+)", forward.stderr.readline())[1]) for _ in ports]


def answer(port):
    with socket.create_connection(("127.0.0.1", port), timeout=200) as connection:
        connection.sendall(b"SSH-2.0-x\r\n")
        return connection.makefile("rb").readline()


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
    def is_served():
        with contextlib.suppress(OSError):
            return answer(port)

    forward, [port] = start_forward(bed, "0:7")
    web.refusals = [4033]
    assert not is_served() and "may not tunnel to it (4033)" in forward.stderr.readline()
    assert is_served() and len(bed.gcloud_starts()) == 1
    bed.world.tokens.clear()
    bed.write(bed.token_file, bed.world.issue_token(ACCOUNT))
    wait_until(is_served)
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


@pytest.mark.only("native")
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
    behind = f"localhost:{bed.emulator.echo.sockets[0].getsockname()[1]}"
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


@pytest.mark.only("native")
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
