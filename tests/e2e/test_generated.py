"""Small repositories from a seeded generator. What Ansible renders is the judge of which VM is meant.

There are two verdicts: no call lands on another VM, and no call without doubt is refused.
"""
import collections
import json
import os
import random
import re
import shutil

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret

from cloud.bed import ANSIBLE
from helpers import B, C

# Of one length, so that an edit keeps a file's size.
PROJECTS = ["shop-prod", "shop-test", "shop-demo"]
HOSTS = [f"web-{number}" for number in range(5)]
VAULT = VaultLib([("default", VaultSecret(b"open sesame"))])
SEEN = ["flag", "ansible_gcloud_project", "project", "level", "filtered", "zone", "gcp_project", "route"]
SHOW = {"debug": {"msg": "seen {{ inventory_hostname }} " + " ".join("[{{ %s | d('-') }}]" % name for name in SEEN)}}
CALL = [{"raw": "echo $VM", "ignore_unreachable": True, "register": "result"},
        {"debug": {"msg": "at {{ inventory_hostname }} [{{ result.stdout | d('') | trim }}]"}}]


class Repository:
    def __init__(self, bed, seed):
        self.bed, self.random, self.folder = bed, random.Random(seed), bed.work / str(seed)
        self.arguments, self.editable = [], []
        choose, chance = self.random.choice, self.chance
        self.plugin, self.plays = chance(0.6), choose([".", "plays"])
        self.usual = choose(PROJECTS)
        self.setting = choose([None, self.usual, self.usual])
        self.write("password", "open sesame")
        inline = {host: self.variables("host") if chance(0.4) else {} for host in HOSTS}
        source = choose(["inv/hosts", "inv/hosts.yml", "inv/hosts.json"])
        lines = [" ".join([host, *(f'{name}="{value}"' for name, value in inline[host].items())]) for host in HOSTS]
        self.keep(source, "\n".join(["[web]", *lines[:3], "[db]", *lines[3:]]) if source == "inv/hosts" else
                  json.dumps({"web": {"hosts": {host: inline[host] or None for host in HOSTS[:3]}},
                              "db": {"hosts": {host: inline[host] or None for host in HOSTS[3:]}}}))
        files = [choose(["group_vars/all.yml", "group_vars/all/a.yml"]), "group_vars/web.json",
                 *(choose([f"host_vars/{host}.yml", f"host_vars/{host}/b.yaml"]) for host in HOSTS)]
        for name in files:
            if chance(0.4):
                level = "all" if "/all" in name else "host"
                self.keep(f"{choose(['inv', self.plays])}/{name}", json.dumps(self.variables(level)))
        if chance(0.15):
            extra = {"project": choose([*PROJECTS, "", "shop_test"]), "level": "host", "filtered": "-"}
            self.write("extra.yml", json.dumps(extra))
            self.arguments += ["-e", choose([json.dumps(extra), "@extra.yml"])]
        # Only the plugin can see these.
        self.play_vars = choose([{}, {}, {"project": self.project()}, {"project": {"name": "shop"}}, {"zone": "public"},
                                 {"ansible_gcloud_project": self.project()}]) if self.plugin else {}
        self.as_fact = chance(0.5)
        source = choose([source, "inv"])
        by_flag = chance(0.5)
        self.arguments += ["-i", source] * by_flag
        self.by_hand = None if self.plays != "." or "-e" in self.arguments else [f"--inventory={source}"] * by_flag
        self.write("ansible.cfg",
                   "[defaults]\nvault_password_file = password\n" + f"inventory = {source}\n" * (not by_flag))
        self.run("iapssh", "init", "--plugin" if self.plugin else "--no-plugin", "-i", "/dev/null",
                 *[f"--project={self.setting}"] * bool(self.setting))

    def chance(self, share):
        return self.random.random() < share

    def project(self):
        return self.usual if self.chance(0.4) else self.random.choice(PROJECTS)

    def variables(self, level):
        """`level`, `filtered`, `flag` and `route` are for the judge, and follow their neighbours through Ansible."""
        choose, project = self.random.choice, self.project()
        mine = {"level": level, "filtered": "-"}
        variables = choose([{"project": project, **mine}] * 3 + [
            {"ansible_gcloud_project": project}, {}, {},
            {"project": "shop-{{ tier }}", "tier": project[5:], **mine},
            {"project": "{{ wanted | lower }}", "wanted": project, **mine, "filtered": "yes"},
            {"project": choose(["Shop Test", "shop_test"]), **mine}])
        variables.update(choose([{"zone": B}, {"zone": C}, {}]))
        flag = self.project()
        tunnel = "gcloud compute start-iap-tunnel %h %p --project"
        arguments, flag, route = choose([
            (f"--project={flag}", flag, "-"), (f"-o ProxyCommand='{tunnel} {flag}'", flag, "-"),
            (f"-o ProxyCommand='{tunnel}=$(pulumi config get project)'", "unknown", "-"),
            ("-J gate", "-", "yes"), ("-o ProxyCommand='tsh proxy ssh %h:%p'", "-", "yes")])
        if self.chance(0.3):
            variables.update(ansible_ssh_common_args=arguments, flag=flag, route=route)
        if self.chance(0.2):
            variables.update(gcp_project=self.project())
        return variables

    def write(self, name, text):
        return self.bed.write(self.folder / name, text)

    def run(self, *argv, **options):
        return self.bed.run(*argv, cwd=self.folder, **options)

    def keep(self, name, text):
        """As a plain file, a link or a vault."""
        how = self.random.choice(["plain", "plain", "link", "vault" if "_vars" in name else "plain"])
        path = self.write(name, VAULT.encrypt(text).decode() if how == "vault" else text)
        if how == "link":
            path.symlink_to(path.rename(self.folder / f"linked-{len(self.editable)}"))
        if how != "vault":
            self.editable.append((path, text))

    def edit(self):
        """Turns one file to another project, in one of the ways that leave few traces."""
        path, text = self.random.choice(self.editable)
        new = self.write("edited", re.sub("shop-(prod|test|demo)", self.random.choice(PROJECTS), text))
        os.utime(new, ns=(0, path.stat().st_mtime_ns))
        self.run(*self.random.choice([["cp", "-p"], ["ln", "-sf"], ["mv"]]), new, path)

    def verdicts(self, version):
        fact = [{"set_fact": self.play_vars}] if self.as_fact and self.play_vars else []
        plays = [{"tasks": [SHOW]}, {"vars": {} if fact else self.play_vars, "tasks": [*fact, SHOW, *CALL]}]
        path = self.write(f"{self.plays}/site.yml",
                          json.dumps([{"hosts": "all", "gather_facts": False, **play} for play in plays]))
        output = self.run(ANSIBLE[version] / "ansible-playbook", path, *self.arguments).stdout
        for host in HOSTS:
            inventory, play = (dict(zip(SEEN, re.findall(r"\[(.*?)\]", line)))
                               for line in re.findall(rf'"seen {host} (.*)"', output))
            [at] = re.findall(rf'"at {host} \[(.*)\]"', output)
            yield self.judge(host, at, inventory, play, renders=self.plugin)
            if self.by_hand is not None:
                at = self.run("iapssh", *self.by_hand, host, "echo $VM", status=None).stdout.strip()
                yield self.judge(host, at, inventory, inventory, renders=False)

    def meant(self, inventory, play):
        """The project, or None where there is doubt."""
        for explicit in (play["flag"], play["ansible_gcloud_project"]):
            if explicit != "-":
                return explicit
        if inventory["level"] == "host":
            return inventory["project"] if play["project"] == inventory["project"] else None
        said = {self.setting or "-", inventory["project"], play["project"]} - {"-"}
        return said.pop() if len(said) == 1 and play["gcp_project"] in ("-", *said) and play["route"] == "-" else None

    def judge(self, host, at, inventory, play, renders):
        project = self.meant(inventory, play)
        zone = inventory["zone"] if inventory["zone"] != "-" else B if project == "shop-prod" else None
        exists = project in PROJECTS and zone and (project, zone) != ("shop-prod", C)
        case = f"{host}: {inventory}, then {play}, [iapssh] {self.setting}"
        if at:
            return "right" if exists and at == f"{project}/{zone}/{host}" else f"WRONG VM {at} for {case}"
        is_explicit = (play["flag"], play["ansible_gcloud_project"]) != ("-", "-")
        is_hidden = inventory["filtered"] == "yes" and not renders and not is_explicit
        return f"REFUSED WITHOUT DOUBT {case}" if exists and not is_hidden else "refused"


@pytest.mark.parametrize("first", [pytest.param(first, marks=() if first < 12 else pytest.mark.slow)
                                   for first in range(0, 48, 4)])
def test_a_call_reaches_the_vm_that_was_meant_unless_there_is_doubt(bed, need, first):
    for host in HOSTS:
        for project in PROJECTS:
            bed.world.add_vm(project, B, host)
            if project != "shop-prod":  # there, the name alone is enough
                bed.world.add_vm(project, C, host)
    bed.enrol()
    bed.configure({"core/project": "shop-prod"})
    verdicts = collections.Counter()
    for seed in range(first, first + 4):
        version = list(ANSIBLE)[seed % 2]
        need(ANSIBLE[version] / "ansible-playbook")
        repository = Repository(bed, seed)
        found = list(repository.verdicts(version))
        if repository.by_hand is not None:  # only there does a cache outlast a run
            repository.edit()
            found += repository.verdicts(version)
        verdicts.update(verdict if verdict.islower() else f"seed {seed}: {verdict}" for verdict in found)
        shutil.rmtree(repository.folder)
    print(verdicts)
    assert set(verdicts) == {"right", "refused"}
