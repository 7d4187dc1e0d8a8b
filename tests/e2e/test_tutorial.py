"""docs/tutorial.md, followed on the default settings. Its files and commands come from the page."""
import re
import socket

import pytest

from cloud.bed import ACCOUNT, SOURCE
from cloud.guest import free_port
from helpers import B, C

SECTIONS = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", (SOURCE / "docs/tutorial.md").read_text(), re.M | re.S))


def steps_in(section):
    """Each file, as its name and text, and each command with what the page says that it prints."""
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", section, re.M | re.S):
        if kind == "sh":
            yield from (("run", line, None) for line in block.splitlines())
        elif kind == "console":
            yield from (("run", *step.split("\n", 1)) for step in block.split("$ ")[1:])
        else:
            yield "write", block.split("\n")[0].removeprefix("# "), block


def cells(text):
    return sorted(line.split() for line in text.splitlines())


def without_sources(printed):
    """Into a pipe, ls adds the column FROM."""
    column = re.search(r"^HOST .* (FROM +)", printed)
    return "\n".join(row[:column.start(1)] + row[column.end(1):] for row in printed.splitlines()) if column else printed


@pytest.mark.only("gcloud")
def test_the_tutorial_lands_where_it_says(bed):
    stage_web, stage_db, prod_web, prod_db = vms = [
        bed.world.add_vm(project, zone, name) for project in ("shop-stage", "shop-prod")
        for name, zone in (("web-1", B), ("db-1", C))]
    for metadata in bed.world.projects.values():
        metadata["enable-oslogin"] = "TRUE"
    del bed.env["IAPSSH_TUNNEL"]
    bed.log_in()
    local, database = free_port(), bed.emulator.echo.sockets[0].getsockname()[1]
    sections = {title: steps_in(text.replace("15432", "{0}").replace("5432", "{1}").format(local, database)
                                if title == "A forward" else text) for title, text in SECTIONS.items()}
    del sections["Google's side"]

    def follow(title, until=None, **options):
        """What the commands print. A later call goes on after `until`."""
        printed = ""
        for action, subject, text in sections[title]:
            if action == "write":
                bed.write(subject, text)
                continue
            result = bed.run("sh", "-c", subject, **options)
            printed += result.stdout + result.stderr
            assert text is None or cells(without_sources(result.stdout + result.stderr)) == cells(text), result
            if until and until in subject:
                break
        return printed

    def files(name):
        [user] = bed.world.profiles[ACCOUNT].users
        return {vm.place: path.read_text() for vm in vms if (path := bed.vm_home(vm, user) / name).exists()}

    def greetings(*greeted):
        return {vm.place: f"{vm.name} of {vm.project}\n" for vm in greeted}

    assert re.search(r"warn +key", follow("A first playbook", until="doctor")) and not bed.key.exists()
    assert follow("A first playbook").count("enrolled the key") == 1
    assert files("hello.txt") == greetings(stage_web, stage_db)
    follow("Staging and production")
    assert files("hello.txt") == greetings(*vms)

    assert prod_web.place in follow("A shell", until="iapssh", cwd=bed.home, input="echo $VM\n")
    follow("A shell", cwd=bed.home)
    follow("A copy", cwd=bed.home)
    assert files("from-prod.txt") == {stage_web.place: "web-1 of shop-prod\n"}

    follow("A forward", until="forward", cwd=bed.home)
    with socket.create_connection(("127.0.0.1", local), timeout=60) as client:
        client.sendall(b"x")
        assert client.recv(1) == b"x"
    assert [f"{row['project']}/{row['zone']}/{row['vm']}" for row in bed.connections() if row["forwards"]] == [
        prod_db.place]
    follow("A forward", until="--port", cwd=bed.home)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", local))
    assert bed.connections()
    follow("A forward", cwd=bed.home)
    assert not bed.connections()
    assert [step for steps in sections.values() for step in steps] == []
