"""The ways of reaching the emulated VMs that the benchmarks compare."""
import shutil

from cloud.bed import THREE_LINES, USER, wait_until

GCLOUD_PROXY = ("gcloud compute start-iap-tunnel {name} %p --listen-on-stdin --project={project} --zone={zone} "
                "--verbosity=error")
# gcloud's tunnel stalls now and then. With these that spoils one round, and does not hang the benchmark.
WHEN_STALLED = "ssh_args = -C -o ControlMaster=auto -o ControlPersist=60s -o ServerAliveInterval=10\nretries = 1\n"

# Like the wrapper scripts that people write: the last two words are the operands, and long flags go to gcloud.
WRAPPER = """#!/bin/bash
flags=()
for word in "${@:1:$#-2}"; do
    [[ $word == --* ]] && flags+=("$word")
done
first=${*: -2:1} second=${*: -1}
%s
"""


def hosts(bed, vms, variables):
    bed.write("hosts", "".join(f"{vm.name} {variables(vm)}\n" for vm in vms))


def config(bed, ssh):
    bed.write("ansible.cfg", f"[defaults]\ninventory = hosts\nhost_key_checking = False\nremote_user = {USER}\n"
                             f"{ssh}pipelining = True\n")


def plain_ssh(bed, vms):
    hosts(bed, vms, lambda vm: f"ansible_host=127.0.0.1 ansible_port={bed.emulator.ssh_port(vm)} "
                               f"ansible_private_key_file={bed.key}")
    config(bed, "[ssh_connection]\n")


def proxy_command(bed, vms):
    hosts(bed, vms, lambda vm: f"ansible_private_key_file={bed.key} "
                               f"ansible_ssh_common_args='-o ProxyCommand=\"{GCLOUD_PROXY.format(**vars(vm))}\"'")
    config(bed, "[ssh_connection]\n" + WHEN_STALLED)


def plugin(bed, vms):
    hosts(bed, vms, lambda vm: f"ansible_connection=google.cloud.iap ansible_gcloud_zone={vm.zone} "
                               f"ansible_gcloud_project={vm.project} ansible_private_key_file={bed.key}")
    config(bed, "[ssh_connection]\n")


def wrapper_scripts(bed, vms):
    bed.write("ssh.sh", WRAPPER % 'exec gcloud compute ssh "${flags[@]}" "$first" -- -C "$second"').chmod(0o755)
    bed.write("scp.sh", WRAPPER % 'exec gcloud compute scp "${flags[@]}" "$first" "${second//[][]/}"').chmod(0o755)
    hosts(bed, vms, lambda vm: f"ansible_ssh_args='--tunnel-through-iap --zone={vm.zone} --project={vm.project} "
                               "--no-user-output-enabled --quiet'")
    config(bed, "[ssh_connection]\nssh_executable = ./ssh.sh\nscp_executable = ./scp.sh\ntransfer_method = scp\n")


def iapssh(tunnel, *init_flags):
    def prepare(bed, vms):
        bed.inventory(vms)
        config(bed, THREE_LINES)
        bed.env["IAPSSH_TUNNEL"] = tunnel
        if init_flags:
            bed.run("iapssh", "init", "-i", "/nonexistent", *init_flags)

    return prepare


def bare_init(bed, vms):
    """The default settings, which are what most people get."""
    bed.inventory(vms)
    bed.write("ansible.cfg", "[defaults]\ninventory = hosts\nhost_key_checking = False\n")
    bed.env["IAPSSH_TUNNEL"] = None
    bed.run("iapssh", "init")


def end_connections(bed, forget=True):
    """With `forget`, iapssh also loses its caches, its token and the logins that it remembers."""
    bed.run(bed.programs / "iapssh", "close")
    for socket in bed.home.glob(".ansible/cp/*"):
        bed.run("ssh", "-S", socket, "-O", "exit", "vm", status=None)
    wait_until(lambda: not bed.processes(), 90)
    for folder in bed.state.iterdir():
        if forget and folder.is_dir():
            shutil.rmtree(folder)
    (bed.root / "gcloud.log").unlink(missing_ok=True)
