"""What every connection that is derived from Ansible's ssh gets: its calls of iapssh tell the host's variables."""
from __future__ import annotations

import importlib.util
import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from typing import Any

from ansible import constants, template
from ansible.module_utils.common.text.converters import to_bytes
from ansible.plugins import connection as connections

from iapssh_rsync import runs_rsync, serve_rsync
from iapssh_run import run_id, run_path, show_warnings
from iapssh_scope import as_delegate, of_machine, try_render, without_loops
from iapssh_variables import HostVariables

PROTOCOL = "@PROTOCOL@"
# As ssh.py in a project it takes the place of Ansible's own. The packages install it as iapssh.py.
NAME = os.path.splitext(os.path.basename(__file__))[0]
SSH_ARGS = ("ssh_args", "ssh_common_args", "ssh_extra_args")


def load_ansibles_own() -> Any:
    name = connections.__name__ + ".ssh"
    if NAME == "ssh":
        # The loader has given that name to this file. Whoever imports it means Ansible's.
        sys.modules["iapssh_plugin"] = sys.modules.pop(__name__)
        return importlib.import_module(name)
    # Once that name is taken, the loader runs no project's ssh.py.
    spec: Any = importlib.util.spec_from_file_location("iapssh_ssh", os.path.join(connections.__path__[0], "ssh.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


ssh = load_ansibles_own()


class Telling(ssh.Connection):  # type: ignore[misc, name-defined]
    # Two underscores or the prefix keep our members apart from those of the parent and of other plugins.
    iapssh_variables: Mapping[str, Any] = {}
    iapssh_task_keys: Mapping[str, Any] = {}
    __options: Mapping[str, Any] = {}
    __flags: dict[str, list[str]]

    # Each task ends in update_vars. reset_connection does not, and comes by one of the other two.

    def _resolve_option_variables(self, variables: Mapping[str, Any], templar: Any) -> Any:
        self.__take(variables)
        return super()._resolve_option_variables(variables, templar)

    def set_options(self, task_keys: Any = None, var_options: Any = None, direct: Any = None) -> None:
        if var_options and "hostvars" in var_options:  # all variables, unrendered, as 2.14 passes them
            self.__take(var_options)
            names = constants.config.get_plugin_vars("connection", self._load_name)
            var_options = {name: try_render(var_options[name], self.iapssh_variables)
                           for name in names if name in var_options}
        self.iapssh_task_keys, self.__options, self.__flags = task_keys or {}, var_options or {}, {}
        super().set_options(task_keys=task_keys, var_options=var_options, direct=direct)

    def update_vars(self, variables: dict[str, Any]) -> None:
        delegate = self.iapssh_task_keys.get("delegate_to", "")
        if delegate in variables.get("ansible_delegated_vars", {}):
            self.__take(as_delegate(variables, delegate, self.iapssh_task_keys.get("vars") or {}), delegate)
        else:
            self.__take(variables)
        if self.iapssh_variables is not variables and self.iapssh_is_used():
            # Ansible has rendered these with the loop's variables, or with the name of the host that delegates.
            again = {name: try_render(self.iapssh_variables[name], self.iapssh_variables) for name in self.__options
                     if name.endswith(("_args", "_host")) and "{" in str(self.iapssh_variables.get(name))}
            if again:
                self.set_options(task_keys=self.iapssh_task_keys, var_options={**self.__options, **again})
        if runs_rsync(otherwise=True):
            self.iapssh_serve_rsync()
        super().update_vars(variables)

    def get_option(self, option: str, hostvars: Any = None) -> Any:
        value = super().get_option(option, hostvars)
        # Ansible renders variables, but not ansible.cfg or its command line.
        if option.endswith("_args") and "{{" in str(value) and f"ansible_{option}" not in self.iapssh_variables:
            return try_render(getattr(template, "trust_as_template", str)(value), self.iapssh_variables)
        return value

    def __take(self, variables: Mapping[str, Any], delegate: str | None = None) -> None:
        self.iapssh_variables, self.__flags = without_loops(variables, delegate), {}

    def iapssh_is_used(self) -> bool:
        return bool(self.has_option("ssh_executable")
                    and os.path.basename(self.get_option("ssh_executable")) == "iapssh")

    def iapssh_flags(self, dialled: str) -> list[str]:
        if dialled not in self.__flags:
            host = HostVariables(of_machine(dialled, self.iapssh_variables))
            self.__flags[dialled] = [f"--run={run_id()}", f"--plugin-protocol={PROTOCOL}",
                                     "--warnings=" + run_path("new-warnings"), *host.flags()]
        return self.__flags[dialled]

    def iapssh_ssh_words(self) -> list[str]:
        return [word for option in SSH_ARGS for word in shlex.split(self.get_option(option) or "") if word != "None"]

    def iapssh_serve_rsync(self) -> None:
        if self.iapssh_is_used() and (executable := shutil.which(self.get_option("ssh_executable"))):
            host = self.get_option("host") or self._play_context.remote_addr
            serve_rsync(executable, [host, *self.iapssh_flags(host), *self.iapssh_ssh_words()])

    def _build_command(self, binary: str, subsystem: str, *other_args: bytes | str) -> list[bytes]:
        command: list[bytes] = super()._build_command(binary, subsystem, *other_args)
        if os.path.basename(binary) == "iap" + subsystem:
            at = command.index(to_bytes(binary)) + 1  # sshpass may come first
            command[at:at] = map(to_bytes, self.iapssh_flags(self.host))
        return command

    def _bare_run(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super()._bare_run(*args, **kwargs)
        finally:
            show_warnings()

    def close(self) -> None:
        show_warnings()  # those of rsync's call
        super().close()


def extend_ansibles_own(plugin: type) -> None:
    """From now on Ansible's ssh is the plugin, and what derives from either keeps its own ways and gets Telling's.

    It happens when a connection is made, so that it does not matter which file was loaded first.
    """
    initialize = ssh.Connection.__init__

    def extend(self: Any, *args: Any, **kwargs: Any) -> None:
        if type(self) is ssh.Connection:
            self.__class__ = plugin
        for derived in type(self).__mro__:
            if derived not in (plugin, Telling) and {ssh.Connection, plugin} & set(derived.__bases__):
                derived.__bases__ = tuple(Telling if base in (ssh.Connection, plugin) else base
                                          for base in derived.__bases__)
        initialize(self, *args, **kwargs)

    ssh.Connection.__init__ = extend
