"""What status says is using a connection, and what close does about that."""
import os
import re
import signal
import socket
from subprocess import PIPE

import pytest

from cloud.bed import ANSIBLE, wait_until
from cloud.guest import free_port


def start_command(bed, *options, **more):
    command = bed.start("iapssh", *options, "web-1", "echo started; read x; echo finished", stdin=PIPE, **more)
    assert command.stdout.readline() == "started\n"
    return command


def master_of(bed):
    return int(re.search(r"pid=(\d+)", bed.run("iapssh", "-O", "check", "web-1").stderr)[1])


def uses(bed):
    return [(row["retired"], [(user["kind"], user["process"]) for user in row["used_by"]]) for row in bed.connections()]


def close_at_a_terminal(bed, *arguments, typed="", status=0):
    """What the screen shows."""
    keyboard, terminal = os.openpty()
    os.write(keyboard, f"{typed}\n".encode())
    result = bed.run("sh", "-c", f'exec iapssh close "$@" <>{os.ttyname(terminal)}', "sh", *arguments, status=status)
    os.write(terminal, b"END")
    screen = b""
    while not screen.endswith(b"END"):
        screen += os.read(keyboard, 4096)
    os.close(keyboard)
    os.close(terminal)
    return screen.decode() + result.stdout + result.stderr


@pytest.mark.both
def test_status_shows_a_run_and_what_its_reset_has_retired_and_close_ends_both(bed, web):
    port = free_port()
    command = start_command(bed)
    assert f"command {command.pid}" in bed.run("iapssh", "status").stdout
    run = bed.start(ANSIBLE["2.14"] / "ansible-playbook", bed.write("play.yml", f"""
        - hosts: all
          gather_facts: false
          tasks:
            - raw: "true"
            - meta: reset_connection
            - raw: touch again; sleep 600
              vars: {{ansible_ssh_extra_args: "-L {port}:localhost:7"}}
        """))
    wait_until((bed.vm_home(web) / "again").exists)
    (is_retired, [holder, task]), retired = uses(bed)
    assert (is_retired, holder, task[0]) == (False, ("run", run.pid), "command")
    assert retired == (True, [("command", command.pid)])
    shown = bed.run("iapssh", "status", "web-1").stdout
    assert f"retired: command {command.pid}" in shown and re.search(f"run {run.pid}, .* -L {port}:localhost:7", shown)
    assert bed.run("iapssh", "close", "web-1").stdout.count("Closed ") == 2
    assert bed.finish(command, status=255).stderr.count("'iapssh close' has ended the connection") == 1
    bed.finish(run, status=4, timeout=60)
    wait_until(lambda: not bed.processes())


@pytest.mark.both
def test_at_a_terminal_close_asks_before_it_cuts_a_command(bed, web):
    command = start_command(bed)
    screen = close_at_a_terminal(bed, "web-1", status=1)
    assert re.search(rf"In use: ada@web-1 .*command {command.pid}.*\[y/N\]", screen) and "nothing was closed" in screen
    assert bed.finish(command, input="\n").stdout == "finished\n"
    assert " idle" in bed.run("iapssh", "status").stdout
    bed.run("iapssh", "forward", "-f", "web-1", "0:localhost:7")
    screen = close_at_a_terminal(bed)
    assert screen.count("Closed ") == 2 and "[y/N]" not in screen
    for arguments, typed in ((["--yes"], ""), ([], "y")):
        command = start_command(bed)
        assert ("[y/N]" in close_at_a_terminal(bed, *arguments, typed=typed)) == bool(typed)
        bed.finish(command, status=255)


def test_a_retired_connection_is_listed_until_its_last_command_ends(bed, web):
    command = start_command(bed)
    bed.run("iapssh", "-O", "stop", "web-1")
    assert uses(bed) == [(True, [("command", command.pid)])]
    assert bed.finish(command, input="\n").stdout == "finished\n"
    wait_until(lambda: not bed.connections())
    assert not list(bed.state.glob("retired/*"))


def test_close_ends_a_retired_connection_that_has_stalled(bed, web):
    command = start_command(bed)
    master = master_of(bed)
    bed.run("iapssh", "-O", "stop", "web-1")
    [proxy] = [number for number, title in bed.processes().items() if re.match(r"\S*/iapssh proxy", title)]
    for process in (proxy, master):
        os.kill(process, signal.SIGSTOP)
    assert "Closed" in bed.run("iapssh", "close").stdout
    bed.finish(command, status=255)
    wait_until(lambda: not bed.processes())


def test_what_a_command_is_told_stays_in_a_scripts_log(bed, web):
    script = bed.start("sh", "-c", "exec 2>log; iapssh web-1 'echo started; sleep 99'; echo the script goes on >&2")
    assert script.stdout.readline() == "started\n"
    bed.run("iapssh", "close")
    bed.finish(script)
    assert (bed.work / "log").read_text().splitlines() == ["iapssh: 'iapssh close' has ended the connection.",
                                                           "the script goes on"]


@pytest.mark.only("gcloud")
def test_a_master_that_gcloud_has_opened_is_used_retired_and_closed_like_any_other(bed, web):
    bed.env["IAPSSH_LOGIN"] = "gcloud"
    first = start_command(bed)
    bed.run("iapssh", "-O", "stop", "web-1")
    second = start_command(bed)
    assert not any(re.match(r"\S*/iapssh proxy", title) for title in bed.processes().values())
    assert uses(bed) == [(False, [("command", second.pid)]), (True, [("command", first.pid)])]
    echo = bed.emulator.echo.sockets[0].getsockname()[1]
    bed.run("iapssh", "forward", "-f", "web-1", f"{(port := free_port())}:localhost:{echo}")
    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        client.sendall(b"a")
        assert client.recv(1) == b"a"
    os.kill(master_of(bed), signal.SIGSTOP)
    assert bed.run("iapssh", "close", "web-1").stdout.count("Closed ") == 3 and not bed.connections()
    for command in (first, second):
        assert "'iapssh close' has ended" in bed.finish(command, status=255).stderr
    wait_until(lambda: not bed.processes())


@pytest.mark.parametrize("reuse", ["yes", "no"])
def test_iapssh_run_is_one_command(bed, web, reuse):
    run = bed.start("iapssh", "run", f"--reuse={reuse}", "web-1", "--", "touch started; sleep 600")
    wait_until((bed.vm_home(web) / "started").exists)
    assert uses(bed) == [(False, [("command", run.pid)])]
