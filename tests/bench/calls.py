"""Single calls."""
import os
import re
import statistics
import time
from collections import Counter
from hashlib import sha256
from pathlib import Path

from cloud.bed import ANSIBLE

from .contenders import GCLOUD_PROXY, end_connections
from .measure import ZONES, compare, fleet, pss, show, timed, tunnels, verdict


def call(bed, options):
    """A call on an open connection"""
    vms = fleet(bed, 1)
    timer = Path(__file__).with_name("time_calls.py")
    bed.env["IAPSSH_TUNNEL"] = "native"
    builds = {"": bed.env["PATH"]}
    if options.against:
        builds["the other build, "] = f"{options.against}:{bed.env['PATH']}"
    inventories = {name: bed.write(f"hosts-{count}", "".join(
        f"web-{n} zone={vms[0].zone} project=shop-prod\n" for n in range(count)))
        for name, count in (("1 host", 1), ("10,000 hosts", 10_000))}
    inventories["gcp_compute"] = bed.write("vms.gcp.yml", f"""
        plugin: google.cloud.gcp_compute
        projects: [shop-prod]
        hostnames: [name]
        auth_kind: serviceaccount
        service_account_file: {bed.service_account_file("reader@shop-prod.iam.gserviceaccount.com")}
        """)
    for name in filter(re.compile(options.ways).search, inventories):
        bed.ansible_cfg(f"inventory = {inventories[name]}")
        for build, bed.env["PATH"] in reversed(builds.items()):
            end_connections(bed)
            bed.run("iapssh", "--persist=10m", "web-0", "true")
            argv = ["/usr/bin/python3", timer, str(100 * options.rounds), bed.connections()[0]["socket"]]
            in_a_run = [ANSIBLE["2.14"] / "ansible", "localhost", "-a", " ".join(map(str, argv))]
            for where, command in {"in a shell": argv, "in a run": in_a_run}.items():
                plain, ours = map(float, bed.run(*command).stdout.split()[-2:])
                verdict(f"{build}{name}, {where}: iapssh {ours:.2f} ms / ssh {plain:.2f} ms", ours / plain, most=1.35)


def connect_far(bed, options):
    """One new connection with a round trip of 100 ms"""
    bed.world.round_trip = 0.1
    [vm] = fleet(bed, 1)
    native = ["iapssh", "--tunnel=native", vm.path, "true"]
    key = bed.service_account_file("ci@shop-prod.iam.gserviceaccount.com")
    ways = {"plain SSH": ["ssh", "-p", bed.emulator.ssh_port(vm), "-i", bed.key, "-oStrictHostKeyChecking=no",
                          "127.0.0.1", "true"],
            "native, first contact, credential file": [native[0], f"--credential-file-override={key}", *native[1:]],
            "native, first contact": native, "native, known host": native,
            "default, first contact": [native[0], *native[2:]], "default, known host": [native[0], *native[2:]]}
    times = {name: [] for name in ways}
    for _ in range(options.rounds):
        for name, argv in ways.items():
            end_connections(bed, forget="known" not in name)
            times[name].append(timed(bed, *argv))
    for name, seconds in times.items():
        show(name, seconds)


def cpu_seconds(process):
    fields = Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def upload(bed, options):
    """50 MB by scp on an open connection"""
    [vm] = fleet(bed, 1)
    bed.inventory([vm])
    bed.ansible_cfg()
    payload = os.urandom(50_000_000)
    (bed.work / "file").write_bytes(payload)
    shared = ["-i", bed.key, "-oStrictHostKeyChecking=no", "-oControlMaster=auto", "-oControlPersist=5"]
    plain, theirs, default = "plain SSH", "gcloud's own tunnel", "default tunnel"
    ways = {plain: ["scp", *shared, f"-oControlPath={bed.root}/plain", "-P", bed.emulator.ssh_port(vm)],
            theirs: ["scp", *shared, f"-oControlPath={bed.root}/gcloud", "-oServerAliveInterval=10",
                     "-oProxyCommand=" + GCLOUD_PROXY.format(**vars(vm))],
            default: ["iapscp"], "native": ["iapscp", "--tunnel=native"]}
    times = {}
    for name, argv in ways.items():
        target = f"{'127.0.0.1' if name == plain else vm.name}:file"
        end_connections(bed)
        bed.run(*argv, "hosts", target)
        spenders = {"the tunnel": tunnels(bed), "ssh": bed.masters(), "the emulator": [os.getpid()]}
        times[name], spent = [], Counter()
        for _ in range(options.rounds):
            (bed.vm_home(vm) / "file").unlink()
            spent.subtract({who: sum(map(cpu_seconds, processes)) for who, processes in spenders.items()})
            times[name].append(timed(bed, *argv, "file", target))
            spent.update({who: sum(map(cpu_seconds, processes)) for who, processes in spenders.items()})
            assert sha256((bed.vm_home(vm) / "file").read_bytes()).digest() == sha256(payload).digest(), name
        show(name, times[name], "" if name == plain else "CPU seconds: " + ", ".join(
            f"{who} {seconds / options.rounds:.2f}" for who, seconds in spent.items()))
    compare(times, default, theirs, most=0.25)
    compare(times, "native", plain, most=2)


def memory(bed, options):
    """PSS of a lone native tunnel"""
    bed.inventory(fleet(bed, 1))
    bed.ansible_cfg()
    bed.run("iapssh", "--tunnel=native", "web-0", "true")
    [tunnel] = tunnels(bed)
    idle = peak = pss(tunnel)
    for copy in ("head -c 1000000000 /dev/zero | iapssh web-0 'wc -c'",
                 "iapssh web-0 'head -c 1000000000 /dev/zero' | wc -c"):
        child = bed.start("sh", "-c", copy)
        while child.poll() is None:
            peak = max(peak, pss(tunnel))
            time.sleep(0.2)
        assert bed.finish(child).stdout.strip() == "1000000000"
    print(f"  {idle:.1f} MB idle, and at most {peak:.1f} MB during 1 GB up and then 1 GB down")


def inventory(bed, options):
    """The first look-up in an inventory of 1,000 and of 10,000 hosts, without the plugin"""
    fleet(bed, 1)
    bed.ansible_cfg()
    look_up = ["iapssh", "--dry-run", "web-0", "true"]
    for count in (1_000, 10_000):
        bed.write("hosts", "".join(f"web-{n} ansible_host=web-{n} selfLink=projects/shop-prod/zones/"
                                   f"{ZONES[0]}/instances/web-{n}\n" for n in range(count)))
        times = {"ansible-inventory --list by itself": [], "iapssh": [], "iapssh, with that output replayed": []}
        theirs, ours, alone = times.values()
        for _ in range(options.rounds):
            with open(bed.root / "listing", "w") as listing:
                theirs.append(timed(bed, "ansible-inventory", "--list", stdout=listing))
            end_connections(bed)
            ours.append(timed(bed, *look_up))
            replay = bed.script(bed.bin / "ansible-inventory", f"exec cat {bed.root}/listing")
            end_connections(bed)
            alone.append(timed(bed, *look_up))
            replay.unlink()
        for name, seconds in times.items():
            show(f"{count} hosts, {name}", seconds)
        verdict("iapssh's own share", statistics.median(alone) / statistics.median(ours), most=0.1)
