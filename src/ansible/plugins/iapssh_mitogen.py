"""The connection under a Mitogen strategy. Its actions take their fast way only with an instance of its own class."""
from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import re
import sys
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.loader import connection_loader

from iapssh_run import locked, show_warnings, warn_once

OUR_WORDS = re.compile(r"^iapssh: .*", re.M)


def mitogen_class(ordinary: type, obstacle: str) -> type:
    """The class for a connection just now. `obstacle` is what keeps this host from Mitogen, if anything."""
    # Each play's strategy sets it while it runs, and an ordinary one leaves it empty.
    model = getattr(sys.modules.get("ansible_mitogen.process"), "_worker_model", "missing")
    if "ansible_mitogen.strategy" not in sys.modules or model is None:
        return ordinary
    base: Any = getattr(sys.modules.get("ansible_mitogen.connection"), "Connection", None)
    if model == "missing" or not all(hasattr(base, name) for name in ("_build_stack", "_connect", "reset")):
        obstacle = "this Mitogen lacks what the plugin relies on"
    if obstacle:
        warn_once(f"going on without Mitogen, because {obstacle}")
        return ordinary
    return combined(ordinary, base)


def logins_of(host: str) -> str:
    return "mitogen-" + hashlib.sha256(str(host).encode()).hexdigest()


def end_logins(host: str) -> None:
    """Mitogen finds a login by all its arguments, and works out other ones for a reset than it did for the tasks."""
    binding = sys.modules["ansible_mitogen.process"].get_worker_model().get_binding(host)
    with contextlib.closing(binding), locked(logins_of(host)) as file:
        for line in file.readlines():
            sys.modules["mitogen.service"].call(
                call_context=binding.get_service_context(), service_name="ansible_mitogen.services.ContextService",
                method_name="reset", stack=[json.loads(line)])


@functools.lru_cache(maxsize=None)
def combined(ordinary: Any, base: Any) -> type:
    # Mitogen reads the options of the plugin ssh, which loading it defines. Each task would pay for that again.
    if not constants.config.get_configuration_definitions("connection", "ssh"):
        connection_loader.get("ssh", class_only=True)

    class Connection(base, ordinary):  # type: ignore[misc]
        transport = "ssh"
        under_mitogen = True

        def _build_stack(self) -> Any:
            name, stack = super()._build_stack()
            # iapssh has a deadline of its own, which a first contact may need all of.
            stack[0]["kwargs"].update(ssh_path=self.get_option("ssh_executable"), connect_timeout=86400)
            if self.iapssh_is_used():
                host = self.get_option("host") or stack[0]["kwargs"]["hostname"]
                stack[0]["kwargs"].update(hostname=host, ssh_args=self.arguments_for_others(host))
            # Mitogen 0.3.3 cannot send the subclass of str that Ansible gives what add_host has set.
            stack[0]["kwargs"].update({key: json.loads(json.dumps(value)) for key, value in stack[0]["kwargs"].items()
                                       if isinstance(value, str)})
            with locked(logins_of(name)) as file:
                if (line := json.dumps(stack[0], default=str) + "\n") not in file.readlines():
                    file.write(line)
            self.iapssh_host = json.loads(json.dumps(name))
            return self.iapssh_host, stack

        def _connect(self) -> None:
            if self.connected:
                return
            self.prepare()
            try:
                super()._connect()
            except AnsibleConnectionFailure as error:
                raise AnsibleConnectionFailure("\n".join(OUR_WORDS.findall(str(error))) or str(error)) from None
            finally:
                show_warnings()

        def reset(self) -> None:
            ordinary.reset(self)  # the connection beneath Mitogen's
            super().reset()
            end_logins(self.iapssh_host)

    return Connection
