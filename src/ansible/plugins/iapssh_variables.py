"""The variables that may say where a host is, as flags for iapssh. iapssh alone decides what they mean."""
from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from iapssh_depth import EXTRA_DEPTH
from iapssh_origins import inventory_layers
from iapssh_run import optional
from iapssh_scope import COMMON, render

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
# These names mean nothing else.
OWN = {
    "ansible_gcloud_project": PROJECT, "ansible_gcloud_zone": ZONE, "ansible_gcloud_host": HOST,
    **dict.fromkeys(["iapssh_direct", "iapssh_dest_group", "iapssh_region", "iapssh_network", "ansible_gcloud_account",
                     "ansible_gcloud_configuration"], WORD),
    **dict.fromkeys(["ansible_gcloud_executable", "ansible_gcloud_private_key_file", "ansible_access_token_file",
                     "ansible_known_hosts_file", "ansible_ssh_known_hosts_file", "ansible_gcloud_known_hosts_file"],
                    PATH),
}
# These are known by a part of their name.
SOUGHT = {
    r"\w*selfLink": rf"{LINK}(/[\w.:-]+)*",
    r"ansible_(ssh_)?host|mitogen_via": HOST,
    "ansible_config_file": PATH,
    r"(?i:project_?id|\w*(gcp|gce|gcloud|google)\w*project(_?id|_name)?)": PROJECT,
    r"\w*networkInterfaces": r"[\da-fA-F.:]+",
}
ANY_SOUGHT = re.compile("|".join(f"(?:{pattern})" for pattern in SOUGHT))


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


class HostVariables:
    """All that one task tells iapssh about its host. Where a variable cannot be had, it says so."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        self.variables = variables
        self.name = str(variables.get("inventory_hostname", ""))
        self.values = {} if variables else {"project": unknown("project")}
        for variable, value in variables.items():
            if variable in COMMON:
                self.take_common(variable)
            elif variable in OWN:
                self.values[variable] = self.shaped(variable, OWN[variable], value)
            elif ANY_SOUGHT.fullmatch(variable):
                self.take_sought(variable)
            elif isinstance(value, str) and "/zones/" in value and ZONAL_LINK.fullmatch(value):
                self.values[variable] = value
        # A host has no file if add_host has brought it, or if it is a delegate that nobody has listed.
        if not variables.get("inventory_file"):
            self.values["iapssh_unlisted"] = "yes"
        # Ansible itself sets ansible_host to the host's name, for a delegate and after the first item of a loop.
        with optional("looking for the host's address in the inventory", quoting=False):
            if self.values.get("ansible_host") == self.name and not any("ansible_host" in it for _, it in self.layers):
                del self.values["ansible_host"]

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

    def flags(self) -> list[str]:
        return [f"--host-var={name}={value}" for name, value in sorted(self.values.items())]
