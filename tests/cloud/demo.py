"""Runs examples/static-inventory on three emulated VMs."""
import os
import shutil
import sys

from .bed import SOURCE, Bed


def stage_example(bed, name):
    """Copies the examples into the bed, and makes the VMs that they name."""
    shutil.copytree(SOURCE / "examples", bed.work / "examples")
    for vm, zone in (("web-1", "europe-west1-b"), ("web-2", "europe-west1-c"), ("db-1", "us-central1-a")):
        bed.world.add_vm("shop-prod", zone, vm)
    return bed.work / "examples" / name


def greeted(bed, user="ada"):
    """The VMs on which examples/site.yml has left its file."""
    return [vm.name for vm in bed.world.vms if (bed.vm_home(vm, user) / "hello.txt").exists()]


def main():
    tunnel = os.environ.get("IAPSSH_TUNNEL") or "gcloud"
    with Bed(tunnel) as bed:
        folder = stage_example(bed, "static-inventory")
        if tunnel == "native":
            bed.become_a_job()
            bed.env["GOOGLE_APPLICATION_CREDENTIALS"] = bed.service_account_file("ci@shop-prod.iam.gserviceaccount.com")
        for command in map(str.split, ("iapssh init", "iapssh ls", "ansible-playbook ../site.yml", "iapssh status")):
            print("\n$", *command, flush=True)
            if bed.run(*command, cwd=folder, status=None, stdout=None, stderr=sys.stdout).returncode != 0:
                return 1
        print(f"\nThe playbook reached {', '.join(greeted(bed))} over {bed.counts['tunnels']} {tunnel} tunnels, "
              "on an emulator of Google Cloud.")
        return 0 if len(greeted(bed)) == 3 else 1


if __name__ == "__main__":
    sys.exit(main())
