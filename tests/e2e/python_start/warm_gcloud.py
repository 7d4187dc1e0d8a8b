"""Runs the real gcloud in a fork of a Python that has already imported most of it.

The launcher and its Python start as ever, so the caller has the child that it expects. That child hands its arguments,
environment, folder and descriptors to gcloud_server, passes signals on, and ends as the fork does. If it is killed,
so is the fork. A gcloud for which that would not be the same starts plainly: see `hand_over`.
"""
import _signal
import _socket
import marshal
import os
import sys

SIGNALS = [_signal.SIGHUP, _signal.SIGINT, _signal.SIGQUIT, _signal.SIGTERM]


def socket_of(folder, script):
    return f"{folder}/gcloud-{os.stat(script).st_ino}"


def open_descriptors():
    return [int(name) for name in os.listdir("/proc/self/fd") if os.path.lexists(f"/proc/self/fd/{name}")]


def hand_over(folder):
    """Returns if this gcloud must start plainly."""
    is_command = sys.argv[0] == "-c"
    script, *words = sys.argv[is_command:]
    options = sys.orig_argv[1:len(sys.orig_argv) - len(words) - 1]
    # Its children need their ancestors, a prompt its terminal, and a port must be free when its listener has ended.
    if any(word in ("ssh", "scp") or word.startswith("--local-host-port") for word in words):
        return
    if any(map(os.isatty, range(3))) or len(options) != is_command:
        return
    if {name for name in os.environ if name.startswith("PYTHON")} - {"PYTHONPATH", "PYTHONIOENCODING"}:
        return
    if not os.path.exists(address := socket_of(folder, script)):
        return
    with open(address + ".variables", "rb") as file:
        if any(os.environ.get(name) != value for name, value in marshal.load(file).items()):
            return

    descriptors = open_descriptors()
    link = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    link.connect(address)
    ignored = [number for number in SIGNALS if _signal.getsignal(number) == _signal.SIG_IGN]
    blocked = _signal.pthread_sigmask(_signal.SIG_BLOCK, SIGNALS)
    call = {"argv": sys.argv, "command": options[0][2:] if is_command else None, "path": sys.path,
            "environment": dict(os.environb), "folder": os.getcwd(), "umask": os.umask(0), "descriptors": descriptors,
            "ignored": ignored, "blocked": blocked}
    rights = b"".join(number.to_bytes(4, sys.byteorder) for number in descriptors)
    link.sendmsg([marshal.dumps(call)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])
    for number in descriptors:
        os.close(number)
    for number in SIGNALS:
        _signal.signal(number, lambda number, _: link.send(bytes([number])))
    _signal.pthread_sigmask(_signal.SIG_UNBLOCK, SIGNALS)
    status = int(link.recv(16) or -_signal.SIGKILL)
    if status < 0:
        if -status != _signal.SIGKILL:
            _signal.signal(-status, _signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)
