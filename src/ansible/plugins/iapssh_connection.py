"""Ansible's ssh connection, which also tells iapssh each host's variables."""
from __future__ import annotations

import contextlib
import copy
import json
import multiprocessing
import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from typing import Any

from ansible import constants, template
from ansible.errors import AnsibleConnectionFailure
from ansible.module_utils.common.text.converters import to_bytes, to_text
from ansible.module_utils.common.yaml import yaml_load
from ansible.plugins.connection import ssh
from ansible.utils.display import Display

from iapssh_ahead import open_ahead
from iapssh_mitogen import mitogen_class
from iapssh_rsync import may_run_rsync, pass_path_to, serve_rsync
from iapssh_run import asks_for_other_hosts, optional, run_path
from iapssh_variables import Told, render, without_loops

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
        project:
            description: The project of the hosts that have none.
            type: str
            env: [{name: IAPSSH_PROJECT}]
            ini: [{section: iapssh, key: project}]
"""


def with_options_of_ssh(documentation: str) -> str:
    parent, own = yaml_load(ssh.DOCUMENTATION), yaml_load(documentation)
    merged = {**parent, **own, "options": {**parent["options"], **own["options"]}}
    for tool in ("ssh", "scp", "sftp"):
        merged["options"][f"{tool}_executable"]["default"] = "iap" + tool
    return json.dumps(merged)


# ansible-doc reads the literal above without running this file.
globals().update(DOCUMENTATION=with_options_of_ssh(DOCUMENTATION))

SSH_ARGS = ("ssh_args", "ssh_common_args", "ssh_extra_args")
WARNING = re.compile(rb"^iapssh: warning: (.*?)\r?\n", re.M)
STRICTNESS = re.compile(r"(?i)\bStrictHostKeyChecking[= ]+([\w-]+)")
MOST_PIPED = 4 << 20


class AskAgain(BaseException):
    """iapssh has connected to nothing, and now has the other hosts. Ansible's own retries must not catch this."""


def again_if_asked(step: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with contextlib.suppress(AskAgain):
        return step(*args, **kwargs)
    return step(*args, **kwargs)


class Connection(ssh.Connection):  # type: ignore[misc]
    under_mitogen = False
    # Two underscores keep our members apart from the parent's.
    __variables: Mapping[str, Any] = {}
    __has_loop = False
    __told: Told | None = None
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
        if self.uses_iapssh() and may_run_rsync():
            self.__serve_rsync()
        super().update_vars(variables)

    def get_option(self, option: str, hostvars: Any = None) -> Any:
        value = super().get_option(option, hostvars)
        if not option.endswith("_args"):
            return value
        if f"ansible_{option}" in self.__variables:
            return self.__render(self.__variables[f"ansible_{option}"]) if self.__has_loop else value
        # Ansible renders variables, but not ansible.cfg or its command line.
        return self.__render(getattr(template, "trust_as_template", str)(value)) if "{{" in str(value) else value

    def __take(self, variables: Mapping[str, Any], delegate: str | None = None) -> None:
        self.__variables = without_loops(variables, delegate)
        self.__has_loop = self.__variables is not variables
        self.__told, self.__delegate = None, delegate

    def __render(self, value: Any) -> Any:
        """What cannot be rendered stays a template, which iapssh refuses if it needs it."""
        with optional("rendering an option", quoting=False):
            return render(value, self.__variables)
        return value

    def __tell(self) -> Told:
        self.__told = self.__told or Told(self.__variables, self.__delegate)
        return self.__told

    def __ssh_words(self) -> list[str]:
        return [word for option in SSH_ARGS for word in shlex.split(self.get_option(option) or "") if word != "None"]

    def uses_iapssh(self) -> bool:
        return bool(os.path.basename(self.get_option("ssh_executable")) == "iapssh")

    def tell_other_hosts(self, needed: bool = False) -> None:
        # iapssh asks if it needs them. For a host without a project it is all but sure to.
        needed = needed or not (self.__tell().has_project or self.get_option("project")
                                or "--project" in " ".join(self.__ssh_words()))
        self.__tell().tell_other_hosts(str(self.__task_keys.get("uuid") or os.getpid()), needed)

    def arguments_for_others(self) -> list[str]:
        """For Mitogen, which puts a strictness of its own first: what the ordinary connection would say."""
        words = self.__ssh_words()
        asked = STRICTNESS.search(" ".join(words))
        strictness = asked[1] if asked else "accept-new" if self.get_option("host_key_checking") else "no"
        return [*self.__tell().flags(), f"--strict-host-key-checking={strictness}", *map(str, words),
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
                "version @PROJECT_VERSION@ or later, as its README says, and check it with 'iapssh doctor'.")
        self.tell_other_hosts()
        if self.get_option("ahead"):
            with optional("opening ahead"):
                open_ahead(executable, self.__variables, lambda variables: copy.copy(self).__call_for(variables))

    def _build_command(self, binary: str, subsystem: str, *other_args: bytes | str) -> list[bytes]:
        command: list[bytes] = super()._build_command(binary, subsystem, *other_args)
        if os.path.basename(binary) == "iap" + subsystem:
            at = command.index(to_bytes(binary)) + 1  # sshpass may come first
            command[at:at] = map(to_bytes, self.__tell().flags())
        return command

    def _bare_run(self, *args: Any, **kwargs: Any) -> tuple[int, bytes, bytes]:
        self.prepare()
        could_ask = not os.path.exists(run_path("hosts"))
        try:
            status, stdout, stderr = super()._bare_run(*args, **kwargs)
        except AnsibleConnectionFailure as error:
            if "--other-hosts is not an option" in str(error):
                raise AnsibleConnectionFailure("This project's plugin is from iapssh @PROJECT_VERSION@, and the "
                                               "iapssh that is installed is older. Upgrade it.") from None
            if not (could_ask and asks_for_other_hosts(str(error))):
                raise
            status, stdout, stderr = 255, b"", to_bytes(str(error))
        if could_ask and status == 255 and asks_for_other_hosts(to_text(stderr)):
            self.tell_other_hosts(needed=True)
            raise AskAgain
        for warning in WARNING.findall(stderr):
            Display().warning("iapssh: " + to_text(warning))
        return status, stdout, WARNING.sub(b"", stderr)

    def exec_command(self, *args: Any, **kwargs: Any) -> Any:
        return again_if_asked(super().exec_command, *args, **kwargs)

    def put_file(self, in_path: str, out_path: str) -> Any:
        return again_if_asked(super().put_file, in_path, out_path)

    def fetch_file(self, in_path: str, out_path: str) -> Any:
        return again_if_asked(super().fetch_file, in_path, out_path)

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
        if connection != "iapssh" or secret or not self.uses_iapssh():
            return []
        self.host = self.get_option("host")
        command = self._build_command(self.get_option("ssh_executable"), "ssh", self.host, "true")
        return [to_text(word) for word in command[1:]]

    def __serve_rsync(self) -> None:
        if executable := shutil.which(self.get_option("ssh_executable")):
            self.tell_other_hosts()
            host = self.get_option("host") or self._play_context.remote_addr
            serve_rsync(executable, [host, *self.__tell().flags(), *self.__ssh_words()])
            if self.under_mitogen:
                # Mitogen gives the task a local connection of its own kind only if it knows the play's.
                self._play_context.connection = "ssh"
                with optional("passing PATH to Mitogen"):
                    pass_path_to(getattr(multiprocessing.current_process(), "_task"))
