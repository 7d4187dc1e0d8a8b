"""The variables that may say where a host is, as flags for iapssh. iapssh alone decides what they mean."""
from __future__ import annotations

import copy
import functools
import json
import multiprocessing
import re
from collections.abc import Callable, Mapping
from typing import Any

from ansible import template
from ansible.parsing.dataloader import DataLoader

from iapssh_origins import EXTRA_DEPTH, find_host, inventory_layers
from iapssh_run import optional

ID = r"[a-z0-9][a-z0-9.:-]{0,127}"
LINK = rf"((https?:)?//[\w.:-]+/(compute/\w+/)?)?projects/{ID}"
PROJECT = rf"{ID}|{LINK}"
ZONE = rf"({LINK}/)?(zones/)?[a-z][a-z0-9-]*\d-[a-z][a-z0-9]*"
ZONAL_LINK = re.compile(rf"{LINK}/zones/{ID}(/\w+/{ID})?")
HOST = r"[\w.:@/\\\[\]%-]{1,1024}"
PATH = r"[^{\n\0]{1,1024}"
WORD = r"[\w.:@/+'-]{1,512}"

# A command line is public, so a value is told only if it has the shape of what its name stands for.
MALFORMED = "?"
# These names mean nothing else, so the plugin declares them as options.
DECLARED = {
    "ansible_gcloud_project": PROJECT, "ansible_gcloud_zone": ZONE, "ansible_gcloud_host": HOST,
    **dict.fromkeys(["iapssh_direct", "iapssh_dest_group", "iapssh_region", "iapssh_network", "ansible_gcloud_account",
                     "ansible_gcloud_configuration"], WORD),
    **dict.fromkeys(["ansible_gcloud_executable", "ansible_gcloud_private_key_file", "ansible_access_token_file",
                     "ansible_known_hosts_file", "ansible_ssh_known_hosts_file", "ansible_gcloud_known_hosts_file"],
                    PATH),
}
# Plays use these two for other things. Ansible would fail a task on a declared one that cannot be rendered.
COMMON = {"project", "zone"}
# These are known by a part of their name.
SOUGHT = {
    r"\w*selfLink": rf"{LINK}(/[\w.:-]+)*",
    r"ansible_(ssh_)?host|mitogen_via": HOST,
    "ansible_config_file": PATH,
    r"(?i:project_?id|\w*(gcp|gce|gcloud|google)\w*project(_?id|_name)?)": PROJECT,
    r"\w*networkInterfaces": r"[\da-fA-F.:]+",
}
ANY_SOUGHT = re.compile("|".join(f"(?:{pattern})" for pattern in SOUGHT))


def render(value: Any, variables: Mapping[str, Any]) -> Any:
    if isinstance(value, str) and "{" not in value:
        return value
    loader = DataLoader()
    loader.set_basedir(str(variables.get("playbook_dir", ".")))
    return template.Templar(loader=loader, variables=dict(variables)).template(value)


def unknown(name: str) -> str:
    """To iapssh, a reference to itself cannot be rendered."""
    return "{{ %s }}" % name


def shaped(name: str, shape: str, read: Callable[[], Any]) -> str:
    with optional("reading the variable " + name, quoting=False):
        value = read()
        text = "" if value is None else str(value).strip()
        if isinstance(value, (Mapping, list, tuple)):
            return MALFORMED
        return text if not text or re.fullmatch(shape, text) else unknown(name) if "{{" in text else MALFORMED
    return unknown(name)


def without_loops(variables: Mapping[str, Any], delegate: str | None) -> Mapping[str, Any]:
    """A loop variable places no host. One that has such a name gives way to the value that it hides."""
    names = {variables.get("ansible_loop_var"), variables.get("ansible_index_var")}
    hidden: dict[str, Any] = {}
    with optional("looking behind a loop variable"):
        worker: Any = multiprocessing.current_process()
        task: Any = getattr(worker, "_task", None)  # reset_connection has no worker
        outermost = task
        while task is not None:
            control = getattr(task, "loop_control", None)
            own = {getattr(control, "loop_var", None), getattr(control, "index_var", None)}
            if own & COMMON:
                names, outermost = names | own, task
            task = getattr(task, "_parent", None)
        if names & COMMON:
            # An include keeps its loop's variables among its own.
            outermost = copy.copy(outermost)
            outermost.vars = {name: value for name, value in outermost.vars.items() if name not in names}
            manager = worker._variable_manager
            host = find_host(manager._inventory, delegate) if delegate else worker._host
            hidden = manager.get_vars(play=worker._task._parent._play, host=host, task=outermost)
    shadows = COMMON & names
    if not shadows:
        return variables
    behind = {name: hidden[name] if hidden else "{{ unknown }}" for name in shadows if name in hidden or not hidden}
    return {**{name: value for name, value in variables.items() if name not in shadows}, **behind}


class HostVariables:
    """All that one task tells iapssh about its host. Where a variable cannot be had, it says so."""

    def __init__(self, variables: Mapping[str, Any], name: str | None, option: Callable[[str], Any]) -> None:
        self.variables = variables
        self.name = name or str(variables.get("inventory_hostname", ""))
        self.values = {} if variables else {"project": unknown("project")}
        for variable, value in variables.items():
            if variable in COMMON:
                self.take_common(variable)
            elif ANY_SOUGHT.fullmatch(variable) and variable not in DECLARED:
                self.take_sought(variable)
            elif isinstance(value, str) and "/zones/" in value and ZONAL_LINK.fullmatch(value):
                self.values[variable] = value
        for variable, shape in DECLARED.items():
            if variable in variables or option(variable) is not None:
                self.values[variable] = shaped(variable, shape, functools.partial(option, variable))
        with optional("looking for the host's user and address in the inventory", quoting=False):
            self.take_login()

    @functools.cached_property
    def layers(self) -> list[tuple[int, Mapping[str, Any]]]:
        return inventory_layers(self.variables, self.name)

    def shaped(self, name: str, shape: str, raw: Any) -> str:
        # What is in a map does not matter, even if it cannot be rendered.
        return shaped(name, shape, lambda: raw if isinstance(raw, (Mapping, list)) else render(raw, self.variables))

    def take_sought(self, name: str) -> None:
        shape = next(shape for pattern, shape in SOUGHT.items() if re.fullmatch(pattern, name))
        if not name.endswith("networkInterfaces"):
            self.values[name] = self.shaped(name, shape, self.variables[name])
            return
        with optional("reading the variable " + name, quoting=False):
            interfaces = render(self.variables[name], self.variables)
            parts = [part for interface in interfaces for part in (interface, *interface.get("accessConfigs", ()))]
            addresses = [str(part.get(key)) for part in parts for key in ("networkIP", "ipv6Address", "natIP")]
            self.values[name] = json.dumps([{"networkIP": one} for one in addresses if re.fullmatch(shape, one)])

    def take_common(self, name: str) -> None:
        """The inventory's value under its name, and a play's beside it where that differs."""
        shape, raw = PROJECT if name == "project" else ZONE, self.variables[name]
        self.values[name] = unknown(name)
        with optional("looking for the variable " + name + " in the inventory", quoting=False):
            found = [(depth, layer[name]) for depth, layer in self.layers if name in layer]
            del self.values[name]
            if found:
                depth, own = found[-1]
                self.values[name] = self.shaped(name, shape, own)
                if name == "project":
                    self.values[f"iapssh_project_at_{depth}"] = "-e" if depth == EXTRA_DEPTH else ""
            value = self.shaped(name, shape, raw)
            # Such as firewalld's zone "public". Every zone of Google's has a digit, and so has a mistyped one.
            is_anothers = name == "zone" and value == MALFORMED and not (
                isinstance(raw, str) and re.search(r"\d", str(render(raw, self.variables))))
            if value != self.values.get(name) and not is_anothers:
                self.values["iapssh_play_" + name] = value

    def take_login(self) -> None:
        # Ansible itself sets ansible_host to the host's name after the first item of a loop.
        if self.values.get("ansible_host") == self.name and not any("ansible_host" in one for _, one in self.layers):
            del self.values["ansible_host"]
        for name in {"ansible_user", "ansible_ssh_user"} & self.variables.keys():
            for user in [layer[name] for depth, layer in self.layers if name in layer and depth != EXTRA_DEPTH][-1:]:
                self.values[name] = self.shaped(name, HOST, user)

    def flags(self) -> list[str]:
        return [f"--host-var={name}={value}" for name, value in sorted(self.values.items())]
