"""The other end of warm_gcloud. gcloud's launcher runs it in gcloud's place, and it serves until its input ends."""
import atexit
import contextlib
import fcntl
import gc
import importlib
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import threading
import traceback

from warm_gcloud import open_descriptors, socket_of

# None of these imports the WebSocket library, which must meet iapssh's start script as it does in any gcloud.
IMPORTS = """
    api_lib.compute.base_classes api_lib.compute.transforms api_lib.container.api_adapter api_lib.oslogin.client
    calliope.parser_completer command_lib.config.config_helper command_lib.util.ssh.ssh core.context_aware
    core.credentials.google_auth_credentials core.credentials.p12_service_account core.http core.http_proxy
    core.requests core.resource.json_printer
    """.split()
# These differ with every bed, and gcloud reads them again when it runs. TERM matters only on a terminal.
MAY_DIFFER = {"HOME", "CLOUDSDK_CONFIG", "CLOUDSDK_PYTHON_ARGS", "PATH", "TERM"}


def import_gcloud(script):
    """Gives the variables that the imports have read, such as the address of the metadata server."""
    variables, read = dict(os.environ), set()
    get = os._Environ.__getitem__
    os._Environ.__getitem__ = lambda environment, name: read.add(os.fsdecode(name)) or get(environment, name)
    launcher = runpy.run_path(script)
    launcher["_fix_google_module"]()
    launcher["_import_gcloud_main"]()
    for name in IMPORTS:
        with contextlib.suppress(ImportError):
            importlib.import_module("googlecloudsdk." + name)
    os._Environ.__getitem__ = get
    sys.modules["googlecloudsdk.core.configurations.named_configs"].ActivePropertiesFile.Invalidate()
    assert not any(os.path.isfile(f"/proc/self/fd/{number}") for number in open_descriptors() if number > 2)
    gc.freeze()
    return {name: variables.get(name) for name in read - MAY_DIFFER}


def become(call, received):
    os.setsid()
    spare = [fcntl.fcntl(number, fcntl.F_DUPFD, 1 + max(open_descriptors() + call["descriptors"]))
             for number in received]
    for number in set(open_descriptors()) - set(spare):
        os.close(number)
    for number, wanted in zip(spare, call["descriptors"]):
        os.dup2(number, wanted)
        os.close(number)
    os.chdir(call["folder"])
    os.umask(call["umask"])
    os.environb.clear()
    os.environb.update(call["environment"])
    sys.argv = call["argv"]
    sys.path[:] = ["" if call["command"] else os.path.dirname(sys.argv[0]), *call["path"]]
    for number in call["ignored"]:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, call["blocked"])


def run(call, received):
    """As the interpreter would, but for freeing its objects at the end."""
    become(call, received)
    status = 0
    try:
        if call["command"]:
            exec(call["command"], {"__name__": "__main__"})
        else:
            runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        traceback.print_exc()
        status = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    return status


def in_a_fork(work, *arguments):
    if child := os.fork():
        return child
    try:
        os._exit(work(*arguments) or 0)
    finally:
        os._exit(1)


def attend(link):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    message, received, _, _ = socket.recv_fds(link, 1 << 18, 64)
    child = in_a_fork(run, marshal.loads(message), received)
    for number in received:
        os.close(number)

    def report():
        end = os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)  # its id stays taken
        with contextlib.suppress(OSError):
            link.send(b"%d" % (end.si_status if end.si_code == os.CLD_EXITED else -end.si_status))

    threading.Thread(target=report).start()
    with contextlib.suppress(OSError):
        while number := link.recv(1):
            os.kill(child, number[0])
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)


def main(script, folder):
    variables = import_gcloud(script)
    with open(socket_of(folder, script) + ".variables", "wb") as file:
        file.write(marshal.dumps(variables))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(socket_of(folder, script))
    listener.listen(1024)
    print("ready", flush=True)
    while 0 not in select.select([0, listener], [], [])[0]:
        with listener.accept()[0] as link:
            in_a_fork(attend, link)


main(*sys.argv[1:])
