"""iapssh in a real terminal."""
import socket

import pytest

from cloud.bed import SOURCE, wait_until
from cloud.guest import free_port


class Terminal:
    def __init__(self, bed):
        self.bed = bed
        self.tmux("new-session", "-d", "-x", "150", "-y", "100", "env PS1=local% sh")

    def tmux(self, *arguments):
        return self.bed.run("tmux", "-f", "/dev/null", "-S", self.bed.root / "tmux", *arguments).stdout

    def expect(self, text, *options):
        try:
            wait_until(lambda: text in self.tmux("capture-pane", "-p", *options), 120)
        except AssertionError:
            pytest.fail(f"no {text!r} on the screen:\n{self.tmux('capture-pane', '-p')}")

    def type(self, line, answer):
        self.tmux("send-keys", line, "Enter")
        self.expect(answer)


@pytest.fixture
def terminal(bed, web):
    terminal = Terminal(bed)
    yield terminal
    terminal.tmux("kill-server")


@pytest.mark.both
def test_shell_resize_ctrl_c_forward_and_exit_status(bed, web, terminal):
    port = free_port()
    terminal.type(f"iapssh -L {port}:127.0.0.1:{bed.emulator.ssh_port(web)} web-1; echo status $?.", "\n$")
    terminal.type("echo $VM; stty size", f"{web.place}\n100 150")
    terminal.tmux("resize-window", "-x", "120", "-y", "90")
    terminal.type("until stty size | grep 120; do sleep 0.1; done", "90 120")
    terminal.type("echo sleep''ing; sleep 500", "sleeping")
    terminal.tmux("send-keys", "C-c")
    terminal.expect("^C")
    terminal.type("echo still on $VM", "still on shop-prod")
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        assert connection.recv(7) == b"SSH-2.0"
    terminal.type("exit 42", "status 42.")
    assert "NumPy" not in terminal.tmux("capture-pane", "-p")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


@pytest.mark.both
def test_a_login_shell_says_where_it_is(bed, web, terminal):
    web.metadata["enable-oslogin"] = "TRUE"
    bed.enrol_os_login("ada_example_com")
    terminal.type("iapssh web-1", f"iapssh: web-1 (shop-prod/{web.zone}) as ada_example_com\n$")
    terminal.type("exit", "closed")
    terminal.type("clear; iapssh web-1 'echo $((6 * 7))'; iapssh -q web-1", "42\n$")


@pytest.mark.only("gcloud")
def test_a_shell_uses_the_open_connection_and_outlives_its_reset(bed, web, terminal):
    bed.start_agent()
    terminal.type(f"export SSH_AUTH_SOCK={bed.env['SSH_AUTH_SOCK']}; iapssh -A web-1 true; echo ended $?", "ended 0")
    starts = bed.gcloud_starts()
    terminal.type("iapssh -A web-1; echo status $?.", "\n$")
    terminal.type("ssh-add -l", "in-agent")
    terminal.tmux("resize-window", "-x", "120", "-y", "90")
    terminal.type("until stty size | grep 120; do sleep 0.1; done", "90 120")
    terminal.type("echo sleep''ing; sleep 500", "sleeping")
    terminal.tmux("send-keys", "C-c")
    terminal.expect("^C")
    assert (bed.gcloud_starts(), bed.counts["tunnels"]) == (starts, 1)
    bed.playbook("[{hosts: all, gather_facts: false, tasks: [raw: 'true', meta: reset_connection]}]",
                 "--ssh-common-args=-A")
    assert ([one["retired"] for one in bed.connections()], bed.counts["tunnels"]) == ([True], 1)
    terminal.type("echo still on $VM", "still on shop-prod")
    terminal.type("~.", "status 255.")


@pytest.mark.both
def test_a_typed_user_that_is_new_is_asked_about(bed, web, terminal):
    terminal.type("iapssh dpeloy@web-1 true; echo status $?.", "has no user dpeloy")
    terminal.type("", "status 255.")
    assert not bed.world.writes
    terminal.type("clear; iapssh bob@web-1 'echo is $USER'", "[y/N]")
    terminal.type("y", "is bob")
    terminal.type("clear; echo | iapssh script@web-1 'echo is $USER'", "[y/N]")
    terminal.type("y", "is script")
    terminal.type("clear; iapssh keys --remove bob", "Remove these keys? [y/N]")
    terminal.type("y", "Removed 1")
    assert bed.world.writes == {"projects.setCommonInstanceMetadata": 3}


def test_run_at_a_terminal_ends_with_ctrl_c(bed, web, terminal):
    terminal.type("iapssh run all -- 'echo $((6 * 7)); sleep 500'", "running on 1 host in shop-prod\nweb-1: 42")
    terminal.tmux("send-keys", "C-c")
    terminal.type("echo status $?.", "status 130.")


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completion_follows_the_inventory_flag_and_offers_no_local_file_on_a_vm(bed, terminal, shell):
    bed.write("other", "zebra-1")
    bed.write("local-file", "")
    bed.run("iapssh", "env", "add", "stage", "-i", "other")
    folder = SOURCE / "packaging/completions"
    terminal.type("bash --norc" if shell == "bash" else "zsh -f", "")
    terminal.type(f"PS1=ready; . {folder}/iapssh.bash; clear" if shell == "bash" else
                  f"PS1=ready; fpath=({folder} $fpath); autoload compinit; compinit -u -D; clear", "ready")
    for typed, completed in (("iapssh ls -i other ze", "other zebra-1"), ("iapssh --env st", "--env stage"),
                             ("iapssh --inventory=other ze", "=other zebra-1"), ("iapscp web-1:loc", "web-1:loc#")):
        terminal.tmux("send-keys", "C-u", typed, "Tab", *["#"] * completed.endswith("#"))
        terminal.expect(completed)


@pytest.mark.both
def test_a_key_with_a_passphrase(bed, web, terminal):
    bed.run("ssh-keygen", "-q", "-p", "-N", "open sesame", "-f", bed.key)
    assert "ssh-add" in bed.run("iapssh", "web-1", "true", status=255).stderr
    terminal.type("iapssh web-1 'echo $VM'; echo ended $?", "Enter passphrase")
    terminal.type("open sesame", f"{web.place}\nended 0")
    terminal.type("clear; echo clear''ed", "cleared")
    terminal.type("iapssh web-1", "Enter passphrase for key")
    terminal.type("open sesame", "\n$")


@pytest.mark.both
def test_os_logins_second_factor(bed, web, terminal):
    web.metadata.update({"enable-oslogin": "TRUE", "enable-oslogin-2fa": "TRUE"})
    web.second_factor = "123456"
    bed.enrol_os_login("ada_example_com")
    assert "second factor" in bed.run("iapssh", "web-1", "true", status=255).stderr
    terminal.type("iapssh web-1 'echo $VM'; echo ended $?", "Password:")
    terminal.type("123456", f"{web.place}\nended 0")


def test_a_password_by_hand(bed, web, terminal):
    web.local_users["ops"] = "sesame"
    terminal.type("iapssh --enrol=no ops@web-1 'echo $USER'; echo ended $?", "password:")
    terminal.type("sesame", "ops\nended 0")
    assert not bed.world.writes and not bed.emulator.guest(web).times_logged("Failed password")


def test_ls_shows_sources_only_when_asked(web, terminal):
    terminal.type("iapssh ls", f"shop-prod  RUNNING  {web.address}")
    terminal.type("iapssh ls --sources", "shop-prod  host name, zone, project  RUNNING")


def test_a_first_login_offers_a_passphrase(bed, web, terminal):
    bed.key.unlink()
    bed.key.with_suffix(".pub").unlink()
    terminal.type("iapssh web-1", "Enter passphrase (empty")
    terminal.type("", "same passphrase again")
    terminal.type("", "\n$")
    terminal.type("echo $VM", web.place)


def test_colour_and_progress_only_on_a_terminal(bed, terminal):
    terminal.type("NO_COLOR=1 iapssh doctor web-1; echo ended $?", "ended 0")
    assert "\x1b[3" not in terminal.tmux("capture-pane", "-p", "-e")
    bed.faults.hold_reads = True
    terminal.type("iapssh doctor web-1", "Checked 0 of 1 hosts")
    bed.faults.hold_reads = False
    terminal.expect("\x1b[32mok", "-e")


def test_zsh_completion(terminal):
    terminal.type("PS1='zsh>' zsh -f", "zsh>")
    terminal.type(f"fpath=({SOURCE}/packaging/completions $fpath); autoload compinit; compinit -uD; echo rea''dy",
                  "ready")
    for typed, completed in (("iapssh doc", "iapssh doctor"), ("iapssh close w", "close web-1"),
                             ("iapscp a ada@w", "ada@web-1:"), ("iapssh ls --js", "ls --json"),
                             ("iapssh open ung", "open ungrouped")):
        terminal.tmux("send-keys", "C-u", typed, "Tab")
        terminal.expect(completed)
