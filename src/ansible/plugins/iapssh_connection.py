"""Ansible's ssh connection, which also tells iapssh each host's variables."""
from __future__ import annotations

import contextlib
import copy
import importlib.util
import multiprocessing
import os
import re
import shlex
import shutil
import textwrap
from collections.abc import Mapping
from typing import Any

from ansible import constants, template
from ansible.errors import AnsibleConnectionFailure
from ansible.module_utils.common.text.converters import to_bytes, to_text
from ansible.module_utils.common.yaml import yaml_dump, yaml_load
from ansible.plugins import connection as connections
from ansible.plugins.loader import connection_loader

from iapssh_ahead import open_ahead
from iapssh_mitogen import mitogen_class
from iapssh_rsync import before_local_rsync, pass_path_to, runs_rsync, serve_rsync
from iapssh_run import optional, run_id, run_path, show_warnings
from iapssh_variables import DECLARED, HostVariables, render, without_loops

DOCUMENTATION = """
    name: iapssh
    short_description: Connect to Compute Engine VMs through Identity-Aware Proxy
    description:
        - The ssh connection, with all its options, through the iapssh executable.
        - It passes on the variables that say where a host is, wherever they were set.
        - Under a Mitogen strategy it is a Mitogen connection.
    author: The iapssh developers
    options:
        ahead:
            description: Whether to open the connections of the play's current batch ahead of its forks.
            type: bool
            default: true
            env: [{name: IAPSSH_AHEAD}]
            ini: [{section: iapssh, key: ahead}]
"""
PROTOCOL = "@PROTOCOL@"
# As ssh.py in a project it takes the place of Ansible's own. The packages install it as iapssh.py.
NAME = os.path.splitext(os.path.basename(__file__))[0]
# iapssh reads these itself. They are declared so that ansible-config knows them.
SETTINGS = {
    "iapssh": "tunnel reuse enrol enroll persist wait inventory direct project guess log_level log_file",
    "gcloud": "project zone account configuration executable access_token_file private_key_file known_hosts_file",
}
SSH_ARGS = ("ssh_args", "ssh_common_args", "ssh_extra_args")
STRICTNESS = re.compile(r"(?i)\bStrictHostKeyChecking[= ]+([\w-]+)")
MOST_PIPED = 4 << 20


def load_ansibles_own() -> Any:
    """By its path, since its name may be this module's."""
    spec: Any = importlib.util.spec_from_file_location("iapssh_ansibles_ssh",
                                                       os.path.join(connections.__path__[0], "ssh.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def with_all_options(documentation: str) -> str:
    parent, own = yaml_load(ssh.DOCUMENTATION), yaml_load(documentation)
    options = {**parent.pop("options"), **own.pop("options")}
    for section, keys in SETTINGS.items():
        for key in keys.split():
            options[f"{section}_{key}"] = {"description": "See man iapssh.", "ini": [{"section": section, "key": key}]}
    for name in DECLARED:
        options["var_" + name] = {"description": "See man iapssh.", "type": "raw", "vars": [{"name": name}]}
    for tool in ("ssh", "scp", "sftp") if NAME == "iapssh" else ():
        options[f"{tool}_executable"]["default"] = "iap" + tool
    # Mitogen appends all that follows "options:" to a text of its own, which has that indent.
    return textwrap.indent(yaml_dump({**parent, **own, "name": NAME, "options": options}, sort_keys=False), "    ")


def __getattr__(name: str) -> Any:
    """For the plugins that import Ansible's ssh, and get this."""
    return getattr(ssh, name)


ssh = load_ansibles_own()
# ansible-doc reads the literal above without running this file.
globals().update(DOCUMENTATION=with_all_options(DOCUMENTATION))
# Mitogen asks for the first in place of ssh, and 2.14 finds its own file for the second. Neither tells iapssh anything.
if NAME == "ssh":
    connection_loader.aliases.update({"mitogen_ssh": "ssh", "ansible.builtin.ssh": "ssh"})


class Connection(ssh.Connection):  # type: ignore[misc, name-defined]
    under_mitogen = False
    # Two underscores keep our members apart from the parent's.
    __variables: Mapping[str, Any] = {}
    __has_loop = False
    __flags: list[str] | None = None
    __delegate: str | None = None
    __task_keys: Mapping[str, Any] = {}
    __looked_ahead = False

    # Each task ends in update_vars. reset_connection does not, and comes by one of the other two.

    def _resolve_option_variables(self, variables: Mapping[str, Any], templar: Any) -> Any:
        self.__take(variables)
        return super()._resolve_option_variables(variables, templar)

    def set_options(self, task_keys: Any = None, var_options: Any = None, direct: Any = None) -> None:
        self.__task_keys = task_keys or {}
        if var_options and "hostvars" in var_options:  # all variables, unrendered, as 2.14 passes them
            self.__take(var_options)
            names = constants.config.get_plugin_vars("connection", self._load_name)
            var_options = {name: self.__render(var_options[name]) for name in names if name in var_options}
        super().set_options(task_keys=task_keys, var_options=var_options, direct=direct)
        # This is the last step before the task's action is made, which looks at the class.
        variables = getattr(multiprocessing.current_process(), "_task_vars", self.__variables)
        self.__class__ = mitogen_class(Connection, "a shared connection cannot be given a password by it"
                                       if self.get_option("password") else "a host has mitogen_via"
                                       if variables.get("mitogen_via") else "")

    def update_vars(self, variables: dict[str, Any]) -> None:
        delegate = self.__task_keys.get("delegate_to")
        delegated = variables.get("ansible_delegated_vars", {}).get(delegate)
        shared = {name: variables[name] for name in ("hostvars", "ansible_loop_var", "ansible_index_var")
                  if name in variables}
        self.__take({**shared, **(delegated or variables)}, delegate if delegated else None)
        if runs_rsync(otherwise=True):
            self.serve_rsync()
        super().update_vars(variables)

    def get_option(self, option: str, hostvars: Any = None) -> Any:
        value = super().get_option(option, hostvars)
        if option.startswith("var_") and self.__has_loop and option[4:] in self.__variables:
            return self.__render(self.__variables[option[4:]])
        if not option.endswith("_args"):
            return value
        if f"ansible_{option}" in self.__variables:
            return self.__render(self.__variables[f"ansible_{option}"]) if self.__has_loop else value
        # Ansible renders variables, but not ansible.cfg or its command line.
        return self.__render(getattr(template, "trust_as_template", str)(value)) if "{{" in str(value) else value

    def __take(self, variables: Mapping[str, Any], delegate: str | None = None) -> None:
        self.__variables = without_loops(variables, delegate)
        self.__has_loop = self.__variables is not variables
        self.__flags, self.__delegate = None, delegate

    def __render(self, value: Any) -> Any:
        """What cannot be rendered stays a template, which iapssh refuses if it needs it."""
        with optional("rendering an option", quoting=False):
            return render(value, self.__variables)
        return value

    def __own_flags(self) -> list[str]:
        if self.__flags is None:
            host = HostVariables(self.__variables, self.__delegate, lambda name: self.get_option("var_" + name))
            self.__flags = [f"--run={run_id()}", f"--plugin-protocol={PROTOCOL}",
                            "--warnings=" + run_path("new-warnings"), *host.flags()]
        return self.__flags

    def __ssh_words(self) -> list[str]:
        return [word for option in SSH_ARGS for word in shlex.split(self.get_option(option) or "") if word != "None"]

    def uses_iapssh(self) -> bool:
        return bool(os.path.basename(self.get_option("ssh_executable")) == "iapssh")

    def arguments_for_others(self) -> list[str]:
        """For Mitogen, which puts a strictness of its own first: what the ordinary connection would say."""
        words = self.__ssh_words()
        asked = STRICTNESS.search(" ".join(words))
        strictness = asked[1] if asked else "accept-new" if self.get_option("host_key_checking") else "no"
        return [*self.__own_flags(), f"--strict-host-key-checking={strictness}", *map(str, words),
                "-o", f"ConnectTimeout={self.get_option('timeout')}"]

    def prepare(self) -> None:
        """Before this task's first call."""
        if self.__looked_ahead or not self.uses_iapssh():
            return
        self.__looked_ahead = True
        executable = self.get_option("ssh_executable")
        if not shutil.which(executable):
            raise AnsibleConnectionFailure(
                f"This project reaches its VMs through iapssh, and {executable} is not installed here. Install "
                "it as its README says, and check it with 'iapssh doctor'.")
        if self.get_option("ahead"):
            with optional("opening ahead"):
                open_ahead(executable, self.__variables, lambda variables: copy.copy(self).__call_for(variables))

    def _build_command(self, binary: str, subsystem: str, *other_args: bytes | str) -> list[bytes]:
        command: list[bytes] = super()._build_command(binary, subsystem, *other_args)
        if os.path.basename(binary) == "iap" + subsystem:
            at = command.index(to_bytes(binary)) + 1  # sshpass may come first
            command[at:at] = map(to_bytes, self.__own_flags())
        return command

    def _bare_run(self, *args: Any, **kwargs: Any) -> tuple[int, bytes, bytes]:
        self.prepare()
        try:
            result: tuple[int, bytes, bytes] = super()._bare_run(*args, **kwargs)
            return result
        finally:
            show_warnings()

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
        self.set_options(task_keys=self.__task_keys, var_options=variables)
        connection = self.__render(variables.get("ansible_connection", self.__task_keys.get("connection")))
        # For these two, building the command has effects of its own.
        secret = self.get_option("password") or any(variables.get(f"ansible_{s}private_key") for s in ("", "ssh_"))
        if not is_this_plugin(connection) or secret or not self.uses_iapssh():
            return []
        self.host = self.get_option("host")
        command = self._build_command(self.get_option("ssh_executable"), "ssh", self.host, "true")
        return [to_text(word) for word in command[1:]]

    def serve_rsync(self) -> None:
        if self.uses_iapssh() and (executable := shutil.which(self.get_option("ssh_executable"))):
            host = self.get_option("host") or self._play_context.remote_addr
            serve_rsync(executable, [host, *self.__own_flags(), *self.__ssh_words()])
            if self.under_mitogen:
                # Mitogen gives the task a local connection of its own kind only if it knows the play's.
                self._play_context.connection = "ssh"
                with optional("passing PATH to Mitogen"):
                    pass_path_to(getattr(multiprocessing.current_process(), "_task"))


def is_this_plugin(connection: Any) -> bool:
    return bool(connection in (("ssh", "smart", "ansible.builtin.ssh") if NAME == "ssh" else (NAME,)))


def serve_delegated_rsync(play_context: Any, variables: Mapping[str, Any]) -> None:
    # Ansible loads the packages' copy for every playbook, also where no host uses it.
    task = getattr(multiprocessing.current_process(), "_task")
    if is_this_plugin(render(variables.get("ansible_connection", task.connection), variables)):
        connection = connection_loader.get(NAME, copy.copy(play_context), os.devnull)
        connection.set_options(var_options=variables)
        connection.serve_rsync()


before_local_rsync(serve_delegated_rsync)
