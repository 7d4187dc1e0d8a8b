"""--help, the man pages, the completions and the manual name the same things, each in its own place."""
import functools
import os
import re
import subprocess

import pytest

from cloud.bed import PROGRAMS, SOURCE


def output_of(*argv):
    result = subprocess.run(argv, capture_output=True, text=True, check=True, cwd="/",
                            env={"PATH": f"{PROGRAMS}:{os.defpath}", "HOME": "/nonexistent", "MANWIDTH": "300"})
    assert result.stderr == ""
    return result.stdout


@functools.cache
def help_on(*topic):
    return output_of("iapssh", "help", *topic)


def flags_in(text):
    return set(re.findall(r"--\w[\w-]*", text))


def described(text, heading):
    """The flags that a paragraph of the help describes, with their arguments."""
    paragraph = text.split("\n" + heading)[1].split("\n\n")[0]
    return dict(re.findall(r"^  (?:-\w \[ )?(--[\w-]+)(?: \])? ?(\S*)", paragraph, re.M))


def switches_of(name):
    return set(described(help_on(name), "Options")) - {"--help"}


def subcommands():
    return re.findall(r"^  ([a-z-]+) ", help_on().split("\nSubcommands")[1].split("\n\n")[0], re.M)


def choices():
    """The values of each setting that has only a few."""
    found = {flag: values.split("|") for flag, values in described(help_on(), "Settings").items() if "|" in values}
    assert found["--tunnel"] == ["gcloud", "native"]
    return found


def man_entries(section):
    """The first line of each entry of that section of iapssh(1), and all of it."""
    page = output_of("man", "--warnings", "-l", SOURCE / "packaging/man/iapssh.1")
    text = re.search(rf"^{section}\n(.*?)^\S", page, re.M | re.S)[1]
    return re.findall(r"^ {7}((\S[^\n]*)\n(?:(?: {8}.*)?\n)*)", text, re.M)


def in_bash(*words):
    return output_of("bash", "-c", f'. {SOURCE}/packaging/completions/iapssh.bash; COMP_WORDS=("$@"); '
                     'COMP_CWORD=$(($# - 1)); _iapssh; echo "${COMPREPLY[*]}"', "bash", "iapssh", *words).split()


def in_zsh(*words):
    """With functions that print, in place of those of the completion system."""
    return output_of("zsh", "-fc", f"""
        compadd() {{ [[ $1 == -a ]] && print -l -- ${{(P)2}} || print -l -- "$@" }}
        compset() {{ false }}
        _describe() {{ print -l -- ${{${{(P)2}}%%:*}} }}
        complete() {{ . {SOURCE}/packaging/completions/_iapssh }}
        service=iapssh words=("$@") CURRENT=$# PREFIX=$@[-1]; complete; true""", "zsh", "iapssh", *words).split()


def test_the_man_page_has_each_subcommand_with_its_own_switches():
    entries = {head.split()[0]: entry for entry, head in man_entries("SUBCOMMANDS") if re.match(r"[a-z-]+\b", head)
               and not head.startswith("iapssh help")}
    assert list(entries) == subcommands()
    assert {name: flags_in(entry) for name, entry in entries.items()} == {name: switches_of(name) for name in entries}
    assert "--no-input" in switches_of("run")


def test_the_man_page_has_each_setting_and_option():
    heads = [re.split(r"\s{2,}", head)[0] for _, head in man_entries("OPTIONS") if head.startswith("--")]
    assert flags_in(" ".join(heads)) == {*described(help_on(), "Settings"), *described(help_on(), "Other options")}
    assert {head for head in heads if "|" in head} == {f"{flag}={'|'.join(few)}" for flag, few in choices().items()}


@pytest.mark.parametrize("tool", ["scp", "sftp"])
def test_the_other_man_pages_name_no_flag_that_their_help_lacks(tool):
    page = output_of("man", "--warnings", "-l", SOURCE / f"packaging/man/iap{tool}.1")
    assert f"iap{tool} [options]" in page and flags_in(page) <= flags_in(help_on(tool))


def test_the_manual_has_each_subcommand_switch_and_setting():
    sections = dict(re.findall(r"^## ([a-z-]+)\n(.*?)(?=^## |\Z)", (SOURCE / "docs/commands.md").read_text(),
                               re.M | re.S))
    assert set(sections) == set(subcommands())
    for name, text in sections.items():
        assert switches_of(name) <= flags_in(text) <= flags_in(help_on(name)) | flags_in(help_on()), name
    rows = re.findall(r"^\| `\w+` \| `(--[\w-]+)` \|", (SOURCE / "docs/settings.md").read_text(), re.M)
    assert sorted(rows) == sorted(described(help_on(), "Settings"))


@pytest.mark.parametrize("complete", [in_bash, in_zsh])
def test_the_completions_offer_what_the_help_has(complete):
    assert set(complete("help", "")) - {"ssh", "scp", "sftp", "help"} == set(subcommands())
    for name in subcommands():
        own = {"--help", *switches_of(name), *described(help_on(name), "Settings")}
        gclouds = flags_in("".join(help_on(name).split("\nSettings")[1].split("\n\n")[1:]).split("Example")[0])
        assert set(complete(name, "--")) == own | gclouds, name
    for flag, values in choices().items():
        assert (in_bash(flag, "=", "") if complete is in_bash else in_zsh(flag + "=")) == values
