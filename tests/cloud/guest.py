"""What runs on a VM: a real sshd, and the part of the guest agent that turns keys into accounts.

Every sshd is an unprivileged process. libnss_wrapper gives it its own users, who all share one uid, and their homes.
So sudo and shutdown are stand-ins, from guest_bin.
"""
import asyncio
import base64
import datetime
import json
import os
import pwd
import shutil
import socket
import subprocess
import time
import uuid
from pathlib import Path

NOBODY = pwd.getpwnam("nobody")
UID, GID = (NOBODY.pw_uid, NOBODY.pw_gid) if os.getuid() == 0 else (os.getuid(), os.getgid())


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_whole(blob):
    """Whether it is at least three strings of SSH's wire format, or the two of Ed25519, and nothing more."""
    rest, fields = base64.b64decode(blob, validate=True), []
    while len(rest) >= 4 and (end := 4 + int.from_bytes(rest[:4], "big")) <= len(rest):
        fields, rest = [*fields, rest[4:end]], rest[end:]
    return not rest and len(fields) >= (2 if fields[:1] == [b"ssh-ed25519"] else 3)


def counts_as_key(line, hours_ahead=0):
    _, blob, comment = [*line.split(None, 2), "", ""][:3]
    try:
        if not comment.startswith("google-ssh"):
            return is_whole(blob)
        expiry = datetime.datetime.strptime(json.loads(comment[10:])["expireOn"], "%Y-%m-%dT%H:%M:%S%z")
        return is_whole(blob) and expiry.timestamp() > time.time() + hours_ahead * 3600
    except ValueError:
        return False


def hashed(password):
    return subprocess.run(["openssl", "passwd", "-6", "-salt", "salt", password], capture_output=True, text=True,
                          check=True).stdout.strip()


class Guest:
    def __init__(self, world, vm, folder, tools):
        self.world, self.vm, self.folder, self.tools = world, vm, folder, tools
        self.sshd = None
        self.port = None
        self.shell = "/bin/sh"  # every user's
        self.certified = set()
        self.named = set()  # the users that metadata has named
        self.starting = asyncio.Lock()
        self.make_folder(folder)
        self.make_folder(folder / "keys")
        self.write("boot_id", str(uuid.uuid4()))
        self.write("group", f"users:x:{GID}:\n")
        self.new_host_key()

    def make_folder(self, path):
        path.mkdir(parents=True, exist_ok=True)
        os.chown(path, UID, GID)

    def write(self, name, text):
        path = self.folder / name
        if not path.exists() or path.read_text() != text:
            draft = self.folder / "draft"
            draft.write_text(text)
            os.chown(draft, UID, GID)
            draft.rename(path)

    def new_host_key(self):
        key = self.folder / "host_key"
        key.unlink(missing_ok=True)
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        os.chown(key, UID, GID)
        self.host_key = key.with_suffix(".pub").read_text()
        self.stop()

    def sign(self, public_key, users):
        """An OS Login certificate, from an authority that only this VM trusts."""
        authority = self.folder / "authority"
        if not authority.exists():
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", authority], check=True)
        self.write("signed.pub", public_key)
        subprocess.run(["ssh-keygen", "-q", "-s", authority, "-I", "oslogin", "-n", ",".join(users), "-V", "-1m:+5m",
                        self.folder / "signed.pub"], check=True)
        self.certified.update(users)
        return (self.folder / "signed-cert.pub").read_text()

    def home(self, user):
        return self.folder / "home" / user

    def times_logged(self, text):
        return (self.folder / "sshd.log").read_text().count(text)

    def accounts(self):
        world, vm = self.world, self.vm
        if vm.group:
            return []
        if world.enabled(vm, "enable-oslogin") and not vm.windows:
            if not world.allows("compute.instances.osLogin"):
                return []
            return [(user, key) for principal, profile in world.profiles.items() for user in profile.users
                    for key, expiry in profile.keys.items()
                    if world.key_arrived(principal, key) and (not expiry or expiry > time.time() * 1e6)]
        sources = [(vm.path, vm.metadata)]
        if not world.enabled(vm, "block-project-ssh-keys") and not vm.metadata.get("sshKeys"):
            sources.append(("projects/" + vm.project, world.projects[vm.project]))
        lines = [line.strip() for where, metadata in sources for item in ("ssh-keys", "sshKeys")
                 for line in metadata.get(item, "").splitlines() if ":" in line and world.key_arrived(where, line)]
        accounts = [line.split(":", 1) for line in lines if counts_as_key(line, world.hours_ahead)]
        # With a user's last key goes its whole authorized_keys, and so the keys that Google never added.
        self.named.update(line.split(":")[0] for line in lines if counts_as_key(line, -1e6))
        for user in self.named - {user for user, _ in accounts}:
            if " AAAA" in vm.local_users.get(user, ""):
                del vm.local_users[user]
        return accounts

    def apply_keys(self):
        users = {user: [] for user in self.certified}
        for user, key in [] if self.vm.refuses_keys else self.accounts():
            users.setdefault(user, []).append(key)
        passwords = {user: hashed(secret) for user, secret in self.vm.local_users.items() if " AAAA" not in secret}
        for user, secret in self.vm.local_users.items():
            users.setdefault(user, []).append("" if user in passwords else secret)
        self.write("codes", "".join(f"{user}:{self.vm.second_factor}:sshd\n" for user in users))
        for user, keys in users.items():
            self.make_folder(self.home(user))
            self.write(f"keys/{user}", "\n".join(keys) + "\n")
        self.write("passwd", "".join(f"{user}:{passwords.get(user, 'x')}:{UID}:{GID}::{self.home(user)}:{self.shell}\n"
                                     for user in users) + f"guest:x:{UID}:{GID}::/:/bin/false\n")
        self.write("sudo_password", self.vm.sudo_password or "")

    async def ssh_port(self):
        self.apply_keys()
        async with self.starting:
            for _ in range(5):  # another process may take the port first
                if self.sshd is not None and self.sshd.poll() is None:
                    return self.port
                await self.start_sshd()
        raise RuntimeError("sshd did not start: " + (self.folder / "sshd.log").read_text())

    async def start_sshd(self):
        users = {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_PASSWD": f"{self.folder}/passwd",
                 "NSS_WRAPPER_GROUP": f"{self.folder}/group"}
        session = {**users, "VM": self.vm.place, "VM_ROOT": self.folder, "PATH": f"{self.tools}:/usr/bin:/bin"}
        session.update(self.world.guest_variables)
        login = "PasswordAuthentication yes" if self.vm.local_users else ""
        if self.vm.second_factor:
            login = "UsePAM yes\nKbdInteractiveAuthentication yes\nAuthenticationMethods publickey,keyboard-interactive"
            users = {**users, **self.ask_for_code()}
        program, helpers = self.sshd_program()
        self.port = free_port()
        pid_file = self.folder / "sshd.pid"
        pid_file.unlink(missing_ok=True)
        self.write("sshd_config", f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey {self.folder}/host_key
            PidFile {pid_file}
            AuthorizedKeysFile {self.folder}/keys/%u
            TrustedUserCAKeys {self.folder}/authority.pub
            StrictModes no
            {login}
            UsePAM no
            PasswordAuthentication no
            KbdInteractiveAuthentication no
            PrintLastLog no
            PrintMotd no
            Subsystem sftp internal-sftp
            {helpers}
            {self.vm.sshd_config}
            {self.world.sshd_config}
            SetEnv {" ".join(f"{name}={value}" for name, value in session.items())}
            """)
        demote = {"user": UID, "group": GID, "extra_groups": []} if os.getuid() == 0 else {}
        with open(self.folder / "sshd.log", "a") as log:
            self.sshd = subprocess.Popen([program, "-D", "-e", "-f", self.folder / "sshd_config"], env=users,
                                         cwd="/", stdin=subprocess.DEVNULL, stdout=log, stderr=log, **demote)
        while self.sshd.poll() is None and not pid_file.exists():
            await asyncio.sleep(0.005)

    def sshd_program(self):
        """Its path, and the lines that find its other programs. They are copied to where the VMs' uid can read."""
        if not self.vm.openssh:
            return "/usr/sbin/sshd", ""
        copy = self.folder / "openssh"
        if not copy.exists():
            for part in ("bin", "lib", "libexec"):
                shutil.copytree(self.vm.openssh / part, copy / part, symlinks=True)
        return copy / "bin/sshd", f"SshdSessionPath {copy}/libexec/sshd-session\nSshdAuthPath {copy}/libexec/sshd-auth"

    def ask_for_code(self):
        """The variables that give sshd a PAM of its own, as OS Login's two-factor check is."""
        module = next(Path("/usr/lib").glob("*/pam_wrapper/pam_matrix.so"))
        self.make_folder(self.folder / "pam")
        self.write("pam/sshd", "".join(f"{step} required {module} passdb={self.folder}/codes\n"
                                       for step in ("auth", "account", "session")))
        return {"LD_PRELOAD": "libnss_wrapper.so libpam_wrapper.so", "PAM_WRAPPER": "1",
                "PAM_WRAPPER_SERVICE_DIR": f"{self.folder}/pam"}

    def wants_reboot(self):
        """The stand-in for shutdown leaves this file."""
        if not (self.folder / "reboot").exists():
            return False
        (self.folder / "reboot").unlink()
        self.write("boot_id", str(uuid.uuid4()))
        return True

    def stop(self):
        if self.sshd is not None:
            self.sshd.terminate()
            self.sshd.wait()
            self.sshd = None


class Guests:
    def __init__(self, world, folder):
        self.world, self.folder, self.by_place = world, folder, {}
        # A copy, because the checkout may be closed to the VMs' uid.
        self.tools = Path(shutil.copytree(Path(__file__).parent / "guest_bin", folder / "bin"))
        for path in [folder, self.tools, *self.tools.iterdir()]:
            path.chmod(0o755)

    def of(self, vm):
        if vm.place not in self.by_place:
            self.by_place[vm.place] = Guest(self.world, vm, self.folder / str(len(self.by_place)), self.tools)
        return self.by_place[vm.place]
