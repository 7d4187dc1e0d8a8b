"""What a person does: a shell, a forward, and a command on many hosts. All at a round trip of 100 ms."""
import os
import re
import socket
import time

from .contenders import end_connections
from .measure import ZONES, compare, fleet, show, timed


def timed_shell(bed, argv):
    """On a terminal, with one command and the exit typed ahead."""
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"echo $((6 * 7))\nexit\n")
    started = time.perf_counter()
    printed = bed.run(*argv, stdin=terminal).stdout
    seconds = time.perf_counter() - started
    os.close(keyboard)
    os.close(terminal)
    assert "42" in printed, printed
    return seconds


def shell(bed, options):
    """A shell, one command, and exit"""
    bed.world.round_trip = 0.1
    [vm] = fleet(bed, 1)
    bed.inventory([vm])
    bed.ansible_cfg()
    plain, gcloud = "plain SSH", "gcloud compute ssh"
    native, known, opened = "native, known VM", "default tunnel, known VM", "default tunnel, open connection"
    ways = {plain: ["ssh", "-p", bed.emulator.ssh_port(vm), "-i", bed.key, "-oStrictHostKeyChecking=no", "127.0.0.1"],
            gcloud: ["gcloud", "compute", "ssh", vm.name, f"--zone={vm.zone}", f"--project={vm.project}",
                     "--tunnel-through-iap"],
            native: ["iapssh", "--tunnel=native", vm.name], known: ["iapssh", vm.name], opened: ["iapssh", vm.name]}
    times = {name: [] for name in ways}
    for number in range(options.rounds + 1):  # the first meets the VM
        for name, argv in ways.items():
            if name != opened:
                end_connections(bed, forget=False)
            seconds = timed_shell(bed, argv)
            times[name] += [seconds] if number else []
    for name, seconds in times.items():
        show(name, seconds)
    compare(times, opened, gcloud, most=0.15)
    compare(times, opened, plain, most=0.35)
    compare(times, known, gcloud, most=0.8)
    compare(times, native, gcloud, most=0.5)


def forward(bed, options):
    """One client of a forward, until its first answer"""
    bed.world.round_trip = 0.1
    [vm] = fleet(bed, 1)
    ports = {}
    for name, tunnel, far_end in (("default tunnel", "gcloud", "7"), ("native", "native", "7"), (
            "through sshd", "gcloud", f"localhost:{bed.emulator.echo.sockets[0].getsockname()[1]}")):
        said = bed.start("iapssh", "forward", f"--tunnel={tunnel}", vm.path, f"0:{far_end}").stderr.readline()
        ports[name] = int(re.search(r"127\.0\.0\.1:(\d+)", said)[1])
    times, starts = {name: [] for name in ports}, len(bed.gcloud_starts())
    for _ in range(options.rounds):
        for name, port in ports.items():
            started = time.perf_counter()
            with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
                client.sendall(b"x")
                assert client.recv(1) == b"x"
                times[name].append(time.perf_counter() - started)
    for name, seconds in times.items():
        show(name, seconds)
    print(f"  {len(bed.gcloud_starts()) - starts} gcloud commands for these clients")


def beside_the_other_build(bed, argv, options):
    """On open connections, each build with a state folder of its own."""
    (runtime := bed.root / "other").mkdir(0o700)
    builds = {"this build": {}, "the other build": {"PATH": f"{options.against}:{bed.env['PATH']}",
                                                    "XDG_RUNTIME_DIR": runtime}}
    bed.run(*argv, env=builds["the other build"])
    rounds = [[timed(bed, *argv, env=env) for env in builds.values()] for _ in range(20)]
    bed.run("iapssh", "close", env=builds["the other build"])
    times = dict(zip(builds, zip(*rounds)))
    for name, seconds in times.items():
        show(name, seconds)
    compare(times, *times, most=1.0)


def run(bed, options):
    """One command on 30 hosts, by iapssh on the native tunnel and by pssh over plain SSH"""
    bed.world.round_trip = 0.1
    vms = fleet(bed, 30)
    bed.inventory(vms)
    bed.ansible_cfg()
    bed.env["IAPSSH_TUNNEL"] = "native"
    addresses = bed.write("addresses", "".join(f"127.0.0.1:{bed.emulator.ssh_port(vm)}\n" for vm in vms))
    ours = ["iapssh", "run", "all", "--", "true"]
    pssh, first, known, opened = "pssh", "iapssh, first contact", "iapssh, known hosts", "iapssh, open connections"
    ways = {pssh: ["parallel-ssh", "-h", addresses, "-O", f"IdentityFile={bed.key}", "-O", "StrictHostKeyChecking=no",
                   "true"], first: ours, known: ours, opened: ours}
    times = {name: [] for name in ways}
    for number in range(options.rounds + 1):  # the first starts each sshd
        for name, argv in ways.items() if number else [(pssh, ways[pssh])]:
            if name != opened:
                end_connections(bed, forget=name == first)
            seconds = timed(bed, *argv)
            times[name] += [seconds] if number else []
    for name, seconds in times.items():
        show(name, seconds)
    compare(times, opened, pssh, most=0.35)
    compare(times, known, pssh, most=1.2)
    compare(times, first, pssh, most=1.2)
    if options.against:
        beside_the_other_build(bed, ours, options)


def choose(bed, options):
    """Choosing among 5,000 hosts, half of them by exclusion and half by intersection"""
    bed.ansible_cfg()
    groups = "".join(f"[{group}]\n{group}-[1:2500]\n" for group in ("web", "db"))
    bed.write("hosts", f"{groups}[all:vars]\nproject=shop-prod\nzone={ZONES[0]}\n")
    times = {pattern: [] for pattern in ("all:&web", "all:!db", "web-[1-2500]")}
    for number in range(options.rounds + 1):  # the first reads the inventory
        for pattern, seconds in times.items():
            taken = timed(bed, "iapssh", "run", "--dry-run", pattern, "--", "true")
            seconds += [taken] if number else []
    for pattern, seconds in times.items():
        show(pattern, seconds)
    compare(times, "all:!db", "all:&web", most=1.5)
    compare(times, "web-[1-2500]", "all:&web", most=1.5)
