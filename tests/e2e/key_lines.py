"""Lines of the metadata item ssh-keys."""
import base64
import hashlib
import json
import re
import time


def some_key(name):
    """A well-formed public key that nobody has, and that differs for each name."""
    fields = b"ssh-ed25519", hashlib.sha256(str(name).encode()).digest()
    return "ssh-ed25519 " + base64.b64encode(b"".join(len(f).to_bytes(4, "big") + f for f in fields)).decode()


def expiring(user, key, seconds, offset="+0000"):
    """A line whose clock shows that many seconds from now in UTC."""
    when = time.strftime("%FT%T", time.gmtime(time.time() + seconds)) + offset
    return f"{user}:{' '.join(key.split()[:2])} google-ssh " + json.dumps({"userName": user, "expireOn": when})


def users_in(metadata):
    return re.findall(r"^\w+", metadata.get("ssh-keys", ""), re.M)


def job(bed, *arguments):
    """One call from a machine of its own, which has no terminal. Gives what it said."""
    (folder := bed.root / f"job{len(list(bed.root.glob('job*')))}").mkdir(0o700)
    return bed.run("iapssh", "--persist=1", "--enrol=yes", *arguments, "true",
                   env={"HOME": folder, "XDG_RUNTIME_DIR": folder}).stderr
