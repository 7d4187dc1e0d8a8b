"""iapssh proxy."""
import contextlib
import random
import signal
import socket
import threading
import time

import pytest

from cloud.bed import wait_until
from helpers import echo, open_echo, qualified, refusal

native = pytest.mark.only("native")


@pytest.mark.parametrize("flag", ["", "--ssh"])
def test_proxy_as_a_proxy_command(bed, web, flag):
    result = bed.run("ssh", f"-oProxyCommand=iapssh proxy {flag} %h %p", "-oStrictHostKeyChecking=no",
                     "-oLogLevel=ERROR", "-i", bed.key, "web-1", "echo $VM")
    assert (result.stdout.strip(), result.stderr) == (web.place, "")
    wait_until(lambda: not bed.processes())


@pytest.mark.both
def test_proxy_retries_without_losing_input(bed, web):
    web.refusals = [4003]
    proxy = open_echo(bed, web, "--wait=5m")
    echo(proxy, b"sent before the first attempt")
    bed.finish(proxy)


@pytest.fixture
def curt(web):
    """Makes port 7 a service that says the given bytes and closes."""
    def serve(words):
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    connection.sendall(words)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        web.ports[7] = listener.getsockname()[1]
        yield lambda words: threading.Thread(target=serve, args=[words], daemon=True).start()
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("flags", [[], ["--ssh"]])
def test_a_service_that_answers_and_closes_is_called_once(bed, web, curt, flags):
    curt(b"Exceeded nothing\r\n")
    proxy = open_echo(bed, web, "--wait=5m", *flags)
    assert proxy.wait(200) == 0
    assert (proxy.stdout.read(), bed.counts["tunnels"]) == (b"Exceeded nothing\r\n", 1)


@native
@pytest.mark.parametrize("notice", [b"", b"Not allowed at this time\r\n"])
def test_an_sshd_that_always_drops_is_named(bed, web, curt, notice):
    curt(notice)
    proxy = open_echo(bed, web, "--wait=0", "--ssh")
    assert (proxy.wait(200), proxy.stdout.read(), bed.counts["tunnels"]) == (255, b"", 6)
    assert b"MaxStartups" in proxy.stderr.read()


@native
def test_a_shared_connection_is_tried_as_often(bed, web, curt):
    curt(b"Exceeded MaxStartups\r\n")
    assert "MaxStartups" in refusal(bed, "--wait=0", "-p7", qualified(web), "true")
    assert bed.counts["tunnels"] == 6


@native
def test_proxy_for_ssh_carries_both_ways_and_never_skips_input(bed, web):
    proxy = open_echo(bed, web, "--ssh")
    echo(proxy, random.Random(5).randbytes(20_000_000))
    bed.finish(proxy)
    web.refusals = [4003]
    payload = random.Random(6).randbytes(1_000_000)
    assert bed.run("iapssh", "proxy", "--ssh", qualified(web), "7", input=payload).stdout == payload


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.both
def test_a_signal_before_the_greeting_ends_the_proxy(bed, web, name):
    proxy = open_echo(bed, web, "--ssh", "--wait=5m")
    wait_until(lambda: bed.counts["tunnels"])
    time.sleep(0.5)
    proxy.send_signal(getattr(signal, name))
    proxy.wait(60)
    wait_until(lambda: not bed.processes())
    assert bed.counts["tunnel attempts"] == 1


@native
@pytest.mark.parametrize("text", ["no section\n", "[iapssh]\ntunel = native\n"])
def test_a_full_path_needs_no_ansible_cfg(bed, web, text):
    bed.write("ansible.cfg", text)
    result = bed.run("iapssh", "proxy", web.path, "7", input="hello")
    assert result.stdout == "hello" and "going on without ansible.cfg" in result.stderr
    assert bed.run("iapssh", "proxy", "--tunnel=native", web.path, "7", input="hello").stderr == ""
    assert "ansible.cfg" in bed.run("iapssh", "proxy", "web-1", "7", status=None).stderr and bed.counts["tunnels"] == 2
