import hashlib
import re
import shutil
import threading
from pathlib import Path
from subprocess import PIPE

from cloud.bed import ACCOUNT, ANSIBLE, GCLOUD, MITOGEN, wait_until

B, C, US = "europe-west1-b", "europe-west1-c", "us-central1-a"


def qualified(vm):
    return f"{vm.name}.{vm.zone}.{vm.project}"


def refusal(bed, *arguments, program="iapssh", **options):
    """The message of a call that must fail as a connection does."""
    result = bed.run(program, *arguments, status=255, **options)
    assert result.stdout == ""
    assert re.fullmatch(r"(iapssh: [^\n]+\n){1,2}", result.stderr), result.stderr
    assert "Traceback" not in result.stderr and "NumPy" not in result.stderr
    return result.stderr


def adhoc_argv(*arguments, version="2.14", pattern="all"):
    return [ANSIBLE[version] / "ansible", pattern, "-m", "raw", "-a", "echo at:$VM", *arguments]


def places(result):
    """The VMs on which a run printed at:$VM."""
    return sorted(re.findall(r"at:([\w-]+/[\w-]+/[\w-]+)", result.stdout))


def landed(bed, *arguments, version="2.14", pattern="all", **options):
    return places(bed.run(*adhoc_argv(*arguments, version=version, pattern=pattern), **options))


def unreachable(bed, *arguments, version="2.14", pattern="all", **options):
    result = bed.run(*adhoc_argv(*arguments, version=version, pattern=pattern), status=4, **options)
    assert "UNREACHABLE" in result.stdout and not places(result)
    return result.stdout


def planned(bed, *arguments, **options):
    """The VM that a dry run would connect to, as project/zone/name."""
    plan = bed.run("iapssh", "--dry-run", *arguments, "true", **options).stdout
    return "/".join(re.search(r"projects/(\S+)/zones/(\S+)/instances/(\S+)", plan).groups())


def fleet(bed, count, **metadata):
    vms = [bed.world.add_vm("shop-prod", (B, C)[n % 2], f"web-{n}", metadata=dict(metadata)) for n in range(count)]
    bed.inventory(vms)
    return vms


def use_mitogen(bed):
    if MITOGEN.ansible == "2.20":
        bed.env["PYTHONPATH"] = f"{bed.env['PYTHONPATH']}:{MITOGEN.folder}"
    bed.env["ANSIBLE_DEPRECATION_WARNINGS"] = "no"
    bed.run("iapssh", "init", "--mitogen", "-i", "/dev/null",
            env={"PATH": f"{ANSIBLE[MITOGEN.ansible]}:{bed.env['PATH']}"})


def gcp_compute(bed, projects, more=""):
    return bed.write("vms.gcp.yml", f"""
        plugin: google.cloud.gcp_compute
        projects: {projects}
        auth_kind: serviceaccount
        service_account_file: {bed.service_account_file("reader@shop-prod.iam.gserviceaccount.com")}
        {more}
        """)


def encrypt(bed, path, text):
    bed.write("password", "open sesame")
    bed.run("ansible-vault", "encrypt", "--vault-password-file=password", bed.write(path, text))


def expire_login(bed, vm):
    bed.log_in()
    bed.world.expired_logins.add(ACCOUNT)
    (bed.home / ".config/gcloud/access_tokens.db").unlink()


def open_echo(bed, vm, *flags):
    return bed.start("iapssh", "proxy", *flags, qualified(vm), "7", stdin=PIPE, text=False)


def send(proxy, payload):
    proxy.stdin.write(payload)
    proxy.stdin.flush()


def echo(proxy, payload):
    """Writes and reads at once, and keeps the stream open."""
    writer = threading.Thread(target=send, args=[proxy, payload], daemon=True)
    writer.start()
    answer = proxy.stdout.read(len(payload))
    assert hashlib.sha1(answer).digest() == hashlib.sha1(payload).digest(), (len(answer), proxy.communicate()[1])
    writer.join()


def our_requests_and_gclouds(bed, host, *flags):
    """What each client asks of the relay, to connect to port 7 and then to resume."""
    bed.faults.cuts_up, bed.faults.cut_code = [2], 4004
    ours = bed.start("iapssh", "proxy", *flags, host, "7", stdin=PIPE, text=False)
    echo(ours, b"hello")
    bed.finish(ours)  # the next cut falls on whichever client sends first
    bed.faults.cuts_up = [2]
    theirs = bed.start(GCLOUD, "compute", "start-iap-tunnel", "--listen-on-stdin", *flags, host, "7",
                       stdin=PIPE, text=False)
    send(theirs, b"hello")
    wait_until(lambda: bed.counts["resumes"] >= 2)

    def essence(request):
        names = ("Origin", "Authorization", "Sec-WebSocket-Protocol", "Sec-WebSocket-Version", "Upgrade")
        return (request["host"].removesuffix(":443"), request["path"], [request["headers"][name] for name in names],
                [(name, name in ("sid", "ack") or value) for name, value in request["query"].items()])

    requests = bed.world.requests[:4]
    assert ["gcloud" in request["headers"]["User-Agent"] for request in requests] == [0, 0, 1, 1]
    return list(map(essence, requests[:2])), list(map(essence, requests[2:]))


def run_modules(bed, vms, version):
    shutil.copy(Path(__file__).with_name("modules.yml"), bed.work)
    bed.write("a b [1]:x.txt", "payload é\n")
    bed.write("note.j2", "for {{ place }}\n")
    bed.script("hello.sh", 'echo "hello $1 from $VM"')
    shares = [(vm, ["sftp", "scp", "piped"][number::len(vms)]) for number, vm in enumerate(vms)]
    for vm, methods in shares:
        vm.sudo_password = "s3cret"
        bed.write(f"host_vars/{vm.name}.yml", f"place: {vm.place}\nansible_become_password: s3cret\nmethods: {methods}")
    result = bed.run(ANSIBLE[version] / "ansible-playbook", "modules.yml", timeout=800)
    assert "transfer mechanism failed" not in result.stderr
    for vm, methods in shares:
        for method in methods:
            assert (bed.vm_home(vm) / f"{method}.txt").read_text() == "payload é\n"
            assert (bed.work / f"fetched/{vm.name}/{method}:[1]").read_text() == f"for {vm.place}\n"
        assert (bed.vm_home(vm) / "become.txt").read_text() == "as root"
