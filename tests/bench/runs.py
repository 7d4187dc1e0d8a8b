"""Whole runs of Ansible."""
import re
import shutil
import statistics
from pathlib import Path

from cloud.bed import ANSIBLE, MITOGEN

from . import contenders
from .contenders import end_connections, iapssh
from .measure import compare, fleet, memory_of, show, timed, verdict

# Every way runs with the Ansible that the Mitogen is for.
PROGRAMS = ANSIBLE[MITOGEN.ansible]
PLAYBOOK = [PROGRAMS / "ansible-playbook", "-f5", Path(__file__).with_name("ten_tasks.yml")]
RAW = [PROGRAMS / "ansible-playbook", "-f5", Path(__file__).with_name("raw_tasks.yml")]
PING = [PROGRAMS / "ansible", "all", "-f5", "-m", "ping"]

PLAIN, PIPED, PLAIN_MITOGEN = "plain SSH", "plain SSH, piped", "plain SSH, Mitogen"
PROXY, SCRIPTS, GOOGLES = "gcloud ProxyCommand", "wrapper scripts", "google.cloud.iap"
FIRST, KNOWN, FIRST_FAST = "default, first contact", "default, known hosts", "default, first contact, Mitogen"
AHEAD, AHEAD_KNOWN = "native, first contact, plugin", "native, known hosts, plugin"
FAST, FAST_KNOWN = "native, first contact, plugin, Mitogen", "native, known hosts, plugin, Mitogen"
OTHER, OTHER_FAST = (f"the other build: {name}" for name in (FIRST, FIRST_FAST))
WAYS = {**dict.fromkeys([PLAIN, PIPED, PLAIN_MITOGEN], contenders.plain_ssh), PROXY: contenders.proxy_command,
        SCRIPTS: contenders.wrapper_scripts, GOOGLES: contenders.plugin,
        **dict.fromkeys([FIRST, KNOWN, FIRST_FAST, OTHER, OTHER_FAST], contenders.bare_init),
        **dict.fromkeys([AHEAD, AHEAD_KNOWN, FAST, FAST_KNOWN], iapssh("native", "--plugin"))}


def race(bed, count, names, argv, options):
    """Rounds are interleaved, and the two slow ways run once. A way for known hosts follows one that meets them."""
    vms = fleet(bed, count)
    times = {name: [] for name in names if ("other" not in name or options.against) and re.search(options.ways, name)}
    notes, path = {}, bed.env["PATH"]
    environments = {PIPED: {"ANSIBLE_SSH_TRANSFER_METHOD": "piped"},
                    **{name: MITOGEN.variables for name in names if "Mitogen" in name}}
    for number in range(options.rounds):
        for name in times:
            if number > 0 and name in (SCRIPTS, GOOGLES):
                continue
            end_connections(bed, forget="known" not in name)
            bed.env["PATH"] = f"{options.against}:{path}" if "other" in name else path
            shutil.rmtree(bed.work / "connection_plugins", ignore_errors=True)
            WAYS[name](bed, vms)
            for guest in bed.emulator.guests.by_place.values():
                shutil.rmtree(guest.home("ada") / "app", ignore_errors=True)
            times[name].append(timed(bed, *argv, env=environments.get(name)))
            starts = len(bed.gcloud_starts())
            assert "known" not in name or starts <= count, f"{name}: the hosts were not known"
            notes[name] = f"{starts} gcloud commands"
            if name in (FIRST, AHEAD):
                notes[name] += ", " + memory_of(bed)
    for name, seconds in times.items():
        show(name, seconds, notes[name])
    compare(times, FIRST, OTHER, most=1.0)
    compare(times, FIRST_FAST, OTHER_FAST, most=1.0)
    compare(times, KNOWN, PROXY, most=1.1)
    return times


def compare_with_plain(times):
    for name in (AHEAD, AHEAD_KNOWN):
        compare(times, name, PIPED if PIPED in times else PLAIN, most=1.0)
    for name in (FAST, FAST_KNOWN):
        compare(times, name, PLAIN, most=0.5)
        compare(times, name, PLAIN_MITOGEN, most=1.05 if name == FAST else 1.0)


def mitogen(bed, options):
    """The playbook's two ways with Mitogen and no cache, by themselves"""
    bed.world.round_trip = 0.1
    compare_with_plain(race(bed, 10, [PLAIN_MITOGEN, FAST], PLAYBOOK, options))


def playbook(bed, options):
    """10 hosts, 10 tasks, 5 forks, and a round trip of 100 ms"""
    bed.world.round_trip = 0.1
    ways = [PLAIN, PIPED, PLAIN_MITOGEN, FIRST, FIRST_FAST, OTHER, OTHER_FAST, AHEAD, FAST, FAST_KNOWN]
    compare_with_plain(race(bed, 10, ways, PLAYBOOK, options))


def raw(bed, options):
    """The same with tasks that cost the VMs almost nothing"""
    bed.world.round_trip = 0.1
    compare_with_plain(race(bed, 10, [PLAIN, PLAIN_MITOGEN, AHEAD, FAST], RAW, options))


def ping(bed, options):
    """A ping of 30 hosts, 5 forks, and a round trip of 100 ms"""
    bed.world.round_trip = 0.1
    times = race(bed, 30, [PLAIN, PROXY, OTHER, FIRST, KNOWN, AHEAD], PING, options)
    compare_with_plain(times)
    compare(times, FIRST, PROXY, most=1.2)


def bridges(bed, options):
    """The playbook on 4 hosts, with no round trip, through the other ways to IAP"""
    times = race(bed, 4, [PROXY, FIRST, GOOGLES, SCRIPTS], PLAYBOOK, options)
    compare(times, SCRIPTS, FIRST, least=5)
    compare(times, GOOGLES, FIRST, least=1.7)


def ahead(bed, options):
    """A play of 5,000 hosts whose one task runs once, with and without opening ahead"""
    vms = fleet(bed, 1)
    WAYS[AHEAD](bed, vms)
    bed.write("hosts", f"web-[0:4999] zone={vms[0].zone} project=shop-prod")
    play = bed.write("once.yml", "[{hosts: all, gather_facts: false, tasks: [{raw: 'true', run_once: true}]}]")
    times = {"ahead = yes": [], "ahead = no": []}
    for _ in range(options.rounds):
        for name, seconds in times.items():
            end_connections(bed)
            seconds.append(timed(bed, PLAYBOOK[0], play, env={"IAPSSH_AHEAD": name.split()[-1]}))
    for name, seconds in times.items():
        show(name, seconds)
    compare(times, *times, most=1.2)


def scale(bed, options):
    """A first ping of 100 and of 1,000 hosts, native with the plugin, 10 forks, under Google's quotas"""
    vms = fleet(bed, 1000)
    times, notes = {100: [], 1000: []}, {}
    for _ in range(options.rounds):
        for count, seconds in times.items():
            WAYS[AHEAD](bed, vms[:count])
            end_connections(bed)
            bed.counts.clear()
            seconds.append(timed(bed, *PING, "-f10"))  # a host that is unreachable fails it
            notes[count] = f"{bed.counts['api']} API calls, {bed.counts['throttled']} throttled, {memory_of(bed)}"
    for count, seconds in times.items():
        show(f"{count} hosts", seconds, notes[count])
    verdict("time per host, 1,000 / 100", statistics.median(times[1000]) / statistics.median(times[100]) / 10, most=1.3)
