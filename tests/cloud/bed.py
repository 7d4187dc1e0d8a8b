"""A user's machine in a scratch folder, facing the emulator: home, gcloud configuration, PATH and a project folder."""
import contextlib
import functools
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import textwrap
import time
from pathlib import Path

from .certificates import service_account_key
from .server import GOOGLE_HOSTS, Emulator
from .world import POOL, Profile, World

SOURCE = Path(__file__).resolve().parents[2]
# Where scripts/lib/setup.sh puts what comes from conda-forge.
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "iapssh-tools"
PROGRAMS = Path(os.environ.get("BED_PROGRAMS") or SOURCE / "build/release").resolve()
GCLOUD = os.environ.get("BED_GCLOUD") or shutil.which("gcloud") or str(TOOLS / "gcloud/bin/gcloud")
NEW_GCLOUD = TOOLS / "gcloud/bin/gcloud"  # certificates need a recent one
NEW_OPENSSH = TOOLS / "openssh"
ANSIBLE = {"2.14": Path("/usr/bin"), "2.20": TOOLS / "ansible/bin"}

USER = "ada"
ACCOUNT = "ada@example.com"
THREE_LINES = "[ssh_connection]\nssh_executable = iapssh\nscp_executable = iapscp\nsftp_executable = iapsftp\n"


class MITOGEN:
    """Debian's, which is for Debian's Ansible. BED_MITOGEN is the folder of a current one, for the newer Ansible."""
    folder = Path(os.environ.get("BED_MITOGEN") or "/usr/lib/python3/dist-packages")
    ansible = "2.20" if os.environ.get("BED_MITOGEN") else "2.14"
    variables = {"ANSIBLE_STRATEGY": "mitogen_linear", "ANSIBLE_DEPRECATION_WARNINGS": "no",
                 "ANSIBLE_STRATEGY_PLUGINS": folder / "ansible_mitogen/plugins/strategy"}


@functools.cache
def key_pair():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["ssh-keygen", "-q", "-t", "rsa", "-b", "2048", "-N", "", "-C", USER, "-f", f"{folder}/key"],
                       check=True)
        return Path(folder, "key").read_text(), Path(folder, "key.pub").read_text().strip()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


def processes_with(variable):
    found = {}
    for process in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if variable.encode() in Path("/proc", process, "environ").read_bytes():
                found[int(process)] = Path("/proc", process, "cmdline").read_text(errors="replace").replace("\0", " ")
    return found


class Bed:
    def __init__(self, tunnel="gcloud"):
        # Under /tmp whatever TMPDIR says, because socket paths must be short.
        self.root = Path(tempfile.mkdtemp(prefix="iapbed-", dir="/tmp"))
        self.root.chmod(0o711)
        self.home, self.work, self.bin, runtime = (self.root / name for name in ("home", "work", "bin", "run"))
        for folder in (self.home, self.work, self.bin, runtime):
            folder.mkdir(0o700)
        self.programs, self.state = PROGRAMS, runtime / "iapssh"
        self.key = self.home / ".ssh/google_compute_engine"
        self.known_hosts = self.home / ".ssh/google_compute_known_hosts"
        self.world = World()
        self.counts, self.faults = self.world.counts, self.world.faults
        self.emulator = Emulator(self.world, self.root / "vms")
        self.children = []

        authority = self.write(self.root / "ca.pem", self.emulator.authority.pem.decode())
        proxy = f"http://127.0.0.1:{self.emulator.proxy_port}"
        self.env = {
            "PATH": f"{self.bin}:{PROGRAMS}:/usr/bin:/bin", "HOME": self.home, "USER": USER, "LANG": "C.UTF-8",
            "SHELL": "/bin/sh", "XDG_RUNTIME_DIR": runtime, "IAPSSH_TUNNEL": tunnel,
            "HTTPS_PROXY": proxy, "HTTP_PROXY": proxy, "REQUESTS_CA_BUNDLE": authority,
            "CLOUDSDK_CONFIG": self.home / ".config/gcloud", "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE": authority,
            "CLOUDSDK_CORE_CHECK_GCE_METADATA": "false", "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "true",
            "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true", "CLOUDSDK_SURVEY_DISABLE_PROMPTS": "true",
            "NO_GCE_CHECK": "true", "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
            # OpenSSH finds ~/.ssh by the passwd entry, not by HOME. A client that ignored the proxy would find Google
            # on loopback.
            "LD_PRELOAD": "libnss_wrapper.so",
            "NSS_WRAPPER_PASSWD": self.write(self.root / "passwd",
                                             f"{USER}:x:{os.getuid()}:{os.getgid()}::{self.home}:/bin/sh\n"),
            "NSS_WRAPPER_GROUP": self.write(self.root / "group", f"{USER}:x:{os.getgid()}:\n"),
            "NSS_WRAPPER_HOSTS": self.write(self.root / "hosts", "".join(
                f"127.0.0.1 {host}\n" for host in GOOGLE_HOSTS + ["metadata.google.internal"])),
        }
        self.token_file = self.write(self.root / "token", self.world.issue_token(ACCOUNT))
        self.properties = {}
        self.write(self.home / ".config/gcloud/active_config", "default")
        self.configure({"core/account": ACCOUNT, "auth/access_token_file": self.token_file})
        self.use_gcloud(GCLOUD)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for child in self.children:
            with child:  # closes its pipes unread: a master may hold their other ends
                child.kill()
        for path in self.state.glob("c/*"):
            if path.is_socket():
                subprocess.run(["/usr/bin/ssh", "-F", "none", "-S", path, "-O", "exit", "vm"], capture_output=True)
        self.emulator.stop()
        for process in [*self.processes(), *processes_with(f"VM_ROOT={self.root}/")]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        shutil.rmtree(self.root, ignore_errors=True)

    # Files

    def write(self, name, text):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def script(self, name, body):
        path = self.write(name, "#!/bin/sh\n" + textwrap.dedent(body) + "\n")
        path.chmod(0o755)
        return path

    def use_gcloud(self, path):
        self.gcloud = path
        self.script(self.bin / "gcloud", f'echo "$*" >> {self.root}/gcloud.log\nexec {shlex.quote(str(path))} "$@"')

    def become_a_job(self):
        """Leaves no gcloud, no login and an empty home."""
        (self.bin / "gcloud").unlink()
        (self.root / "usr-bin").mkdir()
        for program in Path("/usr/bin").iterdir():
            if program.name != "gcloud":
                (self.root / "usr-bin" / program.name).symlink_to(program)
        shutil.rmtree(self.home)
        self.home.mkdir(0o700)
        self.env = {name: value for name, value in self.env.items() if not name.startswith("CLOUDSDK_")}
        self.env.update(PATH=f"{self.bin}:{PROGRAMS}:{self.root}/usr-bin", SSL_CERT_FILE=self.root / "ca.pem")

    def configure(self, properties, name="default"):
        """Sets gcloud properties; None removes one."""
        known = self.properties.setdefault(name, {})
        known.update(properties)
        sections = {}
        for key, value in known.items():
            if value is not None:
                sections.setdefault(key.split("/")[0], []).append(f"{key.split('/')[1]} = {value}\n")
        self.write(self.home / f".config/gcloud/configurations/config_{name}",
                   "".join(f"[{section}]\n" + "".join(lines) for section, lines in sections.items()))

    def ansible_cfg(self, defaults="inventory = hosts", ssh="pipelining = True", iapssh=""):
        self.write("ansible.cfg", f"[defaults]\n{defaults}\n{THREE_LINES}{ssh}\n[iapssh]\n{iapssh}\n")

    def inventory(self, vms, name="hosts"):
        return self.write(name, "".join(f"{vm.name} zone={vm.zone} project={vm.project}\n" for vm in vms))

    def service_account_file(self, email, **more):
        """Like AWX's, it has no private_key_id."""
        return self.write(self.root / f"{email}.json", json.dumps({
            "type": "service_account", "client_email": email, "client_id": "1",
            "private_key": service_account_key(), "token_uri": "https://oauth2.googleapis.com/token", **more}))

    # Keys and logins

    def make_key(self):
        private, public = key_pair()
        self.write(self.key, private).chmod(0o600)
        self.write(self.key.with_suffix(".pub"), public + "\n")
        return public

    def enrol(self, user=USER):
        """Gives the user a key that every project already has in its metadata."""
        public = self.make_key()
        for metadata in self.world.projects.values():
            metadata["ssh-keys"] = (metadata.get("ssh-keys", "") + f"\n{user}:{public}").strip()

    def enrol_os_login(self, *users):
        self.world.profiles[ACCOUNT] = Profile(list(users), {self.make_key(): None})

    def own_key(self, name="own"):
        """A key that the user brings: its file, and its public line."""
        self.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", self.root / name)
        return self.root / name, (self.root / f"{name}.pub").read_text().strip()

    def start_agent(self):
        """Gives the public line of a key that is only there."""
        key, public = self.own_key("in-agent")
        self.env["SSH_AUTH_SOCK"] = self.root / "agent"
        self.start("ssh-agent", "-D", "-a", self.env["SSH_AUTH_SOCK"])
        wait_until(self.env["SSH_AUTH_SOCK"].exists)
        self.run("ssh-add", key)
        key.unlink()
        return public

    def log_in(self, account=ACCOUNT):
        """Replaces the token file with a login that real gcloud keeps and refreshes."""
        self.configure({"auth/access_token_file": None, "core/account": account})
        self.run(GCLOUD, "auth", "activate-refresh-token", account, "refresh:" + account)

    def federated_file(self, subject="pat", **more):
        """The credential file of a workforce identity."""
        return self.write(self.root / f"{subject}.json", json.dumps({
            "type": "external_account", "audience": f"//{POOL}/providers/idp",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": "https://sts.googleapis.com/v1/token", "workforce_pool_user_project": "1",
            "token_info_url": "https://sts.googleapis.com/v1/introspect",
            "credential_source": {"file": str(self.write(self.root / "subject", subject))}, **more}))

    def github_file(self, **more):
        """The credential file that google-github-actions/auth writes."""
        return self.federated_file(credential_source={
            "url": "https://idp.example.com/oidc?api-version=2.0&audience=https%3A%2F%2Fa%2Fb",
            "headers": {"Authorization": "Bearer job-secret"},
            "format": {"type": "json", "subject_token_field_name": "value"}}, **more)

    def log_in_federated(self):
        self.configure({"auth/access_token_file": None, "core/account": None})
        self.run(self.gcloud, "auth", "login", "--cred-file", self.federated_file())

    # Processes

    def environment(self, more=None):
        return {name: str(value) for name, value in {**self.env, **(more or {})}.items() if value is not None}

    def start(self, *argv, env=None, cwd=None, text=True, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        child = subprocess.Popen([str(word) for word in argv], env=self.environment(env), cwd=cwd or self.work,
                                 text=text, start_new_session=True, **options)
        self.children.append(child)
        return child

    def finish(self, child, status=0, input=None, timeout=400):
        out, err = child.communicate(input, timeout=timeout)
        self.children.remove(child)
        assert status is None or child.returncode == status, (
            f"{child.args} exited {child.returncode}, not {status}\n{str(out)[-6000:]}\n{str(err)[-3000:]}")
        return subprocess.CompletedProcess(child.args, child.returncode, out, err)

    def run(self, *argv, status=0, input=None, timeout=400, **options):
        if input is not None:
            options.update(stdin=subprocess.PIPE, text=isinstance(input, str))
        return self.finish(self.start(*argv, **options), status, input, timeout)

    def where(self, *arguments, **options):
        """The VM on which `iapssh ARGUMENTS` lands."""
        return self.run("iapssh", *arguments, "echo $VM", **options).stdout.strip()

    def playbook(self, text, *arguments, version="2.14", **options):
        return self.run(ANSIBLE[version] / "ansible-playbook", self.write("play.yml", text), *arguments, **options)

    def gcloud_starts(self):
        """The gcloud command lines so far, without those that gcloud started itself."""
        log = self.root / "gcloud.log"
        return log.read_text().splitlines() if log.exists() else []

    def connections(self):
        return json.loads(self.run("iapssh", "status", "--json").stdout)

    def processes(self):
        """The id and command line of every live process that runs in this bed."""
        return processes_with(f"XDG_RUNTIME_DIR={self.env['XDG_RUNTIME_DIR']}\0")

    def masters(self):
        return [process for process, title in self.processes().items() if re.match(r"\S*/ssh .* -f -N ", title)]

    def vm_home(self, vm, user=USER):
        return self.emulator.guest(vm).home(user)
