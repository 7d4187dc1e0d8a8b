"""Ansible's ssh connection for VMs behind IAP: it opens connections ahead, pipes small files and works with Mitogen."""
from __future__ import annotations

import atexit
import contextlib
import copy
import json
import multiprocessing
import os
import re
import shutil
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.module_utils.common.text.converters import to_text
from ansible.module_utils.common.yaml import yaml_load
from ansible.plugins.loader import connection_loader, fragment_loader
from ansible.utils.plugin_docs import add_fragments

from iapssh_ahead import open_ahead
from iapssh_mitogen import mitogen_class
from iapssh_rsync import before_local_rsync, pass_path_to
from iapssh_run import optional, run_id, show_warnings
from iapssh_scope import try_render
from iapssh_telling import NAME, Telling, extend_ansibles_own, ssh

# ansible-doc reads this literal without running the file. It does run a fragment, which has the parent's options.
DOCUMENTATION = """
    short_description: Connect to Compute Engine VMs through Identity-Aware Proxy
    description:
        - The ssh connection, with all its options, through the iapssh executable.
        - It passes on the variables that say where a host is, wherever they were set.
        - Under a Mitogen strategy it is a Mitogen connection.
    author: The iapssh developers
    extends_documentation_fragment: iapssh
    options:
        ahead:
            description: Whether to open the connections of the play's current batch ahead of its forks.
            type: bool
            default: true
            env: [{name: IAPSSH_AHEAD}]
            ini: [{section: iapssh, key: ahead}]
"""
# iapssh reads these itself. They are declared so that ansible-config knows them.
SETTINGS = {
    "iapssh": "tunnel reuse enrol enroll users login persist wait inventory direct project guess log_level log_file",
    "gcloud": "project zone account configuration executable access_token_file private_key_file known_hosts_file",
}
STRICTNESS = re.compile(r"(?i)\bStrictHostKeyChecking[= ]+([\w-]+)")
MOST_PIPED = 4 << 20


def parents_documentation() -> dict[str, Any]:
    parent: dict[str, Any] = yaml_load(ssh.DOCUMENTATION)
    for tool in ("ssh", "scp", "sftp") if NAME == "iapssh" else ():
        parent["options"][f"{tool}_executable"]["default"] = "iap" + tool
    return {**parent, "name": NAME}


def with_all_options(documentation: str) -> str:
    parent = parents_documentation()
    options = {**parent.pop("options"), **yaml_load(documentation)["options"]}
    for section, keys in SETTINGS.items():
        for key in keys.split():
            options[f"{section}_{key}"] = {"description": "See man iapssh.", "ini": [{"section": section, "key": key}]}
    return json.dumps({**parent, "options": options}, default=str)


class ModuleDocFragment:
    def __init__(self) -> None:
        parent = parents_documentation()
        add_fragments(parent, __file__, fragment_loader)
        self.DOCUMENTATION = json.dumps({key: parent[key] for key in ("name", "notes", "options")}, default=str)


class Connection(Telling):
    under_mitogen = False
    __looked_ahead = False

    def set_options(self, task_keys: Any = None, var_options: Any = None, direct: Any = None) -> None:
        super().set_options(task_keys=task_keys, var_options=var_options, direct=direct)
        # This is the last step before the task's action is made, which looks at the class.
        variables = getattr(multiprocessing.current_process(), "_task_vars", self.iapssh_variables)
        self.__class__ = mitogen_class(Connection, "a shared connection cannot be given a password by it"
                                       if self.get_option("password") else "a host has mitogen_via"
                                       if variables.get("mitogen_via") else "")

    def arguments_for_others(self, host: str) -> list[str]:
        """For Mitogen, which puts a strictness of its own first: what the ordinary connection would say."""
        words = self.iapssh_ssh_words()
        asked = STRICTNESS.search(" ".join(words))
        strictness = asked[1] if asked else "accept-new" if self.get_option("host_key_checking") else "no"
        return [*self.iapssh_flags(host), f"--strict-host-key-checking={strictness}", *map(str, words),
                "-o", f"ConnectTimeout={self.get_option('timeout')}"]

    def prepare(self) -> None:
        """Before this task's first call."""
        if self.__looked_ahead or not self.iapssh_is_used():
            return
        self.__looked_ahead = True
        executable = self.get_option("ssh_executable")
        if not shutil.which(executable):
            raise AnsibleConnectionFailure(
                f"This project reaches its VMs through iapssh, and {executable} is not installed here. Install "
                "it as its README says, and check it with 'iapssh doctor'.")
        # If another plugin has loaded Ansible's ssh first, it has only the options of that.
        if not self.has_option("ahead") or self.get_option("ahead"):
            with optional("opening ahead"):
                open_ahead(executable, self.iapssh_variables, lambda others: copy.copy(self).__call_for(others))

    def _bare_run(self, *args: Any, **kwargs: Any) -> Any:
        self.prepare()
        return super()._bare_run(*args, **kwargs)

    def _file_transport_command(self, in_path: str, out_path: str, sftp_action: str) -> Any:
        # sftp asks about ten questions in turn, each a round trip. One command takes two.
        if sftp_action == "put" and self.__may_pipe(in_path, out_path):
            path = self._shell.quote(out_path)
            command = self._build_command(self.get_option("ssh_executable"), "ssh", "-T", self.host,
                                          f"dd of={path} bs=65536 && wc -c < {path}")
            # A dd that fails before it has read all of the file looks like a lost connection.
            with open(in_path, "rb") as file, contextlib.suppress(AnsibleConnectionFailure):
                content = file.read()
                status, stdout, stderr = self._bare_run(command, content, sudoable=False, checkrc=False)
                # An option such as -n keeps the input from it.
                if status == 0 and stdout.split()[-1:] == [b"%d" % len(content)]:
                    return status, b"", stderr
        return super()._file_transport_command(in_path, out_path, sftp_action)

    def __may_pipe(self, in_path: str, out_path: str) -> bool:
        """Only into the task's own folder, where the file's mode does not matter, and if no method was chosen."""
        methods = {self.get_option(name) for name in ("ssh_transfer_method", "scp_if_ssh") if self.has_option(name)}
        folder = self._shell.tmpdir
        return bool(methods <= {None, "smart"} and not getattr(self._shell, "_IS_WINDOWS", False)
                    and folder and out_path.startswith(folder) and 0 < os.path.getsize(in_path) <= MOST_PIPED)

    def __call_for(self, variables: Mapping[str, Any]) -> list[str]:
        self.set_options(task_keys=self.iapssh_task_keys, var_options=variables)
        kind = connection_loader.get(name_of(variables, self.iapssh_task_keys.get("connection")), class_only=True)
        # For these two, building the command has effects of its own.
        secret = self.get_option("password") or any(variables.get(f"ansible_{s}private_key") for s in ("", "ssh_"))
        if kind not in (Connection, ssh.Connection) or secret or not self.iapssh_is_used():
            return []
        self.host = self.get_option("host")
        command = self._build_command(self.get_option("ssh_executable"), "ssh", self.host, "true")
        return [to_text(word) for word in command[1:]]

    def iapssh_serve_rsync(self) -> None:
        super().iapssh_serve_rsync()
        if self.under_mitogen and self.iapssh_is_used():
            # Mitogen gives the task a local connection of its own kind only if it knows the play's.
            self._play_context.connection = "ssh"
            with optional("passing PATH to Mitogen"):
                pass_path_to(getattr(multiprocessing.current_process(), "_task"))


def name_of(variables: Mapping[str, Any], plays: Any) -> str:
    """That of a host's connection."""
    name = str(try_render(variables.get("ansible_connection", plays), variables))
    return "ssh" if name == "smart" else name


def serve_delegated_rsync(play_context: Any, variables: Mapping[str, Any]) -> None:
    # Ansible loads the packages' copy for every playbook, also where no host uses it.
    name = name_of(variables, getattr(multiprocessing.current_process(), "_task").connection)
    kind = connection_loader.get(name, class_only=True)
    if kind and issubclass(kind, ssh.Connection) and kind.transport == "ssh":
        connection = connection_loader.get(name, copy.copy(play_context), os.devnull)
        connection.set_options(var_options=variables)
        connection.iapssh_serve_rsync()


globals().update(DOCUMENTATION=with_all_options(DOCUMENTATION))
before_local_rsync(serve_delegated_rsync)
atexit.register(show_warnings)  # of a delegated synchronize that was the last task
if NAME == "ssh":
    extend_ansibles_own(Connection)
    # Mitogen asks for the first in place of ssh, and 2.14 loads its own file anew for the second.
    connection_loader.aliases.update({"mitogen_ssh": "ssh", "ansible.builtin.ssh": "ssh"})
    # iapssh refuses the calls of a playbook that has not got this far.
    os.environ["IAPSSH_INTERNAL_PLUGIN"] = str(run_id())
