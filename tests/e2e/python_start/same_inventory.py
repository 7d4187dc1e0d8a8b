"""Most tests have the same few lines as their inventory, and ansible-inventory is asked about those only once.

That is only where its answer can come from nothing but the files that are compared here.
"""
import os
import re
import sys

from memory import remembered

USUAL_WORDS = ["--list", "--output=/dev/stdout", "--inventory=any.host.iapssh.invalid,"]


def text_of(path):
    with open(path, "rb") as file:
        text = file.read()
    # Ansible reads none of iapssh's settings.
    return re.sub(rb"(?m)^\[iapssh\]\n(\w+ = .*\n)*\n*\Z", b"", text) if path.endswith("/ansible.cfg") else text


def files_read(folder):
    """None if there may be others."""
    config = f"{folder}/ansible.cfg"
    plugins = os.environ.get("ANSIBLE_VARS_PLUGINS", "").split(":")[-1]
    if os.environ.get("ANSIBLE_CONFIG") != config or not os.path.isfile(f"{plugins}/iapssh_vars.py"):
        return None
    if any(word in text_of(config) for word in (b"vault", b"vars_", b"inventory_", b"[inventory]", b"_dir", b"log")):
        return None
    if any(name.endswith(("_vars", "vars_plugins", "inventory_plugins")) for name in os.listdir(folder)):
        return None
    files = [config, f"{plugins}/iapssh_vars.py"]
    for word in sys.argv[1:]:
        option, _, path = word.partition("=")
        if word in (*USUAL_WORDS, f"--playbook-dir={folder}"):
            continue
        is_plain = os.path.isfile(path) and not os.access(path, os.X_OK) and b"plugin" not in text_of(path)
        if option != "--inventory" or os.path.dirname(path) != folder or not is_plain:
            return None
        files.append(path)
    return files


def answer_if_known():
    """Returns if ansible-inventory must run in this process."""
    folder = os.getcwd()
    root = os.path.dirname(folder)
    if not folder.endswith("/work") or os.path.exists(f"{root}/home/.ansible/plugins"):
        return
    if not (files := files_read(folder)):
        return
    variables = [f"{name}={value}" for name, value in sorted(os.environ.items())
                 if name.startswith(("ANSIBLE_", "LC_", "LANG")) and name != "ANSIBLE_VARS_PLUGINS"]
    if any("VAULT_" in variable and "ASK_" not in variable or "_PLUGINS=" in variable for variable in variables):
        return

    def ask():
        import subprocess
        result = subprocess.run(sys.orig_argv, capture_output=True, env={**os.environ, "BED_ASKING": "yes"})
        return result.returncode, *(text.replace(root.encode(), b"\0") for text in (result.stdout, result.stderr))

    question = [text.replace(root.encode(), b"\0") for text in
                [*map(os.fsencode, sys.argv + variables), *map(text_of, files)]]
    status, *texts = remembered(question, ask)
    for stream, text in zip((sys.stdout, sys.stderr), texts):
        stream.buffer.write(text.replace(b"\0", root.encode()))
        stream.flush()
    os._exit(status)
