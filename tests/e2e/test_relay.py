"""The native tunnel's side of the relay protocol, under faults."""
import random
import socket
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cloud.bed import wait_until
from helpers import B, echo, open_echo, our_requests_and_gclouds, qualified, refusal, send

pytestmark = pytest.mark.only("native")


def test_the_request_is_the_one_gcloud_sends(bed, web):
    ours, gclouds = our_requests_and_gclouds(bed, "web-1", f"--zone={B}", "--project=shop-prod")
    assert ours == gclouds


@pytest.mark.slow
def test_100_mb_both_ways_at_once(bed, web):
    proxy = open_echo(bed, web)
    echo(proxy, random.Random(1).randbytes(100_000_000))
    bed.finish(proxy)
    assert not bed.counts["resumes"]
    wait_until(lambda: not bed.emulator.streams)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("code", [None, 4000, 4004, 4999])
def test_links_cut_at_random_offsets(bed, web, seed, code):
    generator = random.Random(seed)
    for cuts in (bed.faults.cuts_up, bed.faults.cuts_down):
        # The first two come before either side has acknowledged anything.
        cuts += sorted(generator.sample(range(16_000), 2)) + sorted(generator.sample(range(200_000, 3_000_000), 6))
    bed.faults.cut_code = code
    proxy = open_echo(bed, web)
    echo(proxy, generator.randbytes(4_000_000))
    assert bed.finish(proxy).stdout == b""
    assert bed.counts["cuts"] == 16 and bed.counts["resumes"] >= 8 and bed.counts["tunnels"] == 1


def test_a_slow_reader_stalls_the_relay_and_the_writer(bed, web):
    def source(listener):
        with listener, listener.accept()[0] as connection:
            connection.sendall(payload)

    payload = random.Random(2).randbytes(30_000_000)
    listener = socket.create_server(("127.0.0.1", 0))
    web.ports[7] = listener.getsockname()[1]
    threading.Thread(target=source, args=[listener], daemon=True).start()
    proxy = open_echo(bed, web)
    wait_until(lambda: bed.counts["stalls"])
    time.sleep(1)
    [stream] = bed.emulator.streams.values()
    assert stream.confirmed < 300_000  # no more than the pipe took
    assert proxy.stdout.read() == payload
    bed.finish(proxy)


def test_a_relay_that_does_not_acknowledge_stalls_the_writer(bed, web):
    bed.faults.ack_every, bed.faults.ack_when_idle = 1 << 40, False
    proxy = open_echo(bed, web)
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(echo, proxy, random.Random(3).randbytes(5_000_000))
        [stream] = wait_until(lambda: list(bed.emulator.streams.values()))
        wait_until(lambda: stream.received > 900_000)
        time.sleep(1)
        assert stream.received <= 1 << 20
        bed.faults.ack_every = 1
        bed.emulator.call(stream.link.acknowledge())
        done.result()


@pytest.mark.slow
def test_a_dead_link_is_noticed_and_replaced(bed, web):
    proxy = open_echo(bed, web)
    echo(proxy, b"before")
    [stream] = bed.emulator.streams.values()
    stream.link.silent = True
    echo(proxy, b"after")
    assert bed.counts["resumes"] == 1


@pytest.mark.slow
def test_a_quiet_link_outlasts_a_relay_that_ignores_pings(bed, web):
    bed.faults.ignores_pings = True
    proxy = open_echo(bed, web)
    echo(proxy, b"before")
    wait_until(lambda: bed.counts["pings"] >= 6)
    echo(proxy, b"after")
    assert len(bed.world.requests) == 1


@pytest.mark.parametrize("seconds", [2, pytest.param(75, marks=pytest.mark.slow)])
def test_an_outage_of_the_relay_and_of_tokens_is_sat_out(bed, web, seconds):
    bed.become_a_job()
    bed.env["GOOGLE_APPLICATION_CREDENTIALS"] = bed.service_account_file("robot@example.com")
    proxy = open_echo(bed, web)
    echo(proxy, b"before")
    bed.world.expired_logins.add("robot@example.com")
    bed.world.tokens.clear()
    bed.faults.cuts_up, bed.faults.cut_code = [7], 4004
    send(proxy, b"after")
    wait_until(lambda: bed.counts["401"] > 1)
    time.sleep(seconds)
    bed.world.expired_logins.clear()
    assert proxy.stdout.read(5) == b"after" and (bed.counts["tunnels"], bed.counts["resumes"]) == (1, 1)


@pytest.mark.slow
def test_resuming_ends_at_last(bed, web):
    bed.faults.cuts_up, bed.faults.resume_refusal = [1], 4999
    proxy = open_echo(bed, web)
    assert b"could not be resumed" in bed.finish(proxy, 255, input=b"hello").stderr and len(bed.world.requests) > 30


def test_a_403_on_the_upgrade_is_not_taken_for_a_missing_grant(bed, web):
    bed.faults.handshake_status = {"iapssh": 403}
    message = refusal(bed, "--wait=0", "web-1", "true")
    assert "allow WebSockets" in message and "accessViaIAP" not in message


def test_files_as_input_and_output(bed, web):
    payload = random.Random(4).randbytes(3_000_000)
    (bed.work / "in").write_bytes(payload)
    bed.run("sh", "-c", f"iapssh proxy {qualified(web)} 7 < in > out")
    assert (bed.work / "out").read_bytes() == payload


def test_unknown_frames_are_skipped(bed, web):
    bed.faults.before_connected = bed.faults.after_connected = [b"\x00\x63anything", b"\xff\xff"]
    echo(open_echo(bed, web), b"hello")
    assert not bed.gcloud_starts()


@pytest.mark.parametrize("frame, words", [
    (b"\x00", "truncated"), (b"\x00\x07\x00", "truncated"), (struct.pack(">HI", 4, 10) + b"short", "truncated"),
    (struct.pack(">HI", 4, 16385) + bytes(16385), "oversized"), (struct.pack(">HI", 4, 2**32 - 1), "oversized"),
    (bytes(300_000), "oversized"), (struct.pack(">HQ", 7, 99), "impossible"), (struct.pack(">HQ", 2, 0), "unasked")],
    ids=range(8))
def test_a_malformed_frame_ends_the_tunnel(bed, web, frame, words):
    bed.faults.after_connected = [frame]
    assert words in refusal(bed, "proxy", qualified(web), "7")
    assert bed.counts["tunnels"] == 1 and not bed.gcloud_starts()


@pytest.mark.parametrize("code", [4001, 4002, 4051, 4074])
def test_a_stream_that_cannot_resume_is_not_started_again(bed, web, code):
    bed.faults.cuts_up, bed.faults.resume_refusal = [1], code
    result = bed.run("iapssh", "proxy", qualified(web), "7", input=b"hello", status=255)
    assert f"the relay ended the tunnel ({code}".encode() in result.stderr
    assert bed.counts["tunnels"] == 1 and not bed.gcloud_starts()
