"""Benchmarks against the emulator. Every ratio compares figures from the same run. See docs/benchmarks.md."""
import argparse
import os

from cloud.bed import GCLOUD, Bed

from . import by_hand, calls, runs


def main():
    parts = {part.__name__: part for part in (
        by_hand.shell, by_hand.forward, by_hand.run, by_hand.choose, calls.call, calls.connect_far, calls.upload,
        calls.memory, calls.inventory, runs.mitogen, runs.playbook, runs.raw, runs.ping, runs.bridges, runs.ahead,
        runs.scale)}
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--against", metavar="FOLDER", help="the full path of another build's executables")
    parser.add_argument("--ways", metavar="REGEX", default="", help="in call and in runs of Ansible, only these ways")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    with Bed() as bed:
        print(f"{os.cpu_count()} cores, {bed.run(GCLOUD, 'version').stdout.splitlines()[0]}")
    for name in options.parts or parts:
        print(f"\n{name}: {parts[name].__doc__}", flush=True)
        with Bed() as bed:
            parts[name](bed, options)


main()
