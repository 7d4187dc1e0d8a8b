"""Real gcloud and iapssh enrol from the same generated states, and differ only where that is meant."""
import copy
import random

import pytest

from cloud.bed import ACCOUNT, GCLOUD
from helpers import B, fleet
from key_lines import expiring, some_key

pytestmark = pytest.mark.only("gcloud")
ODD_LINES = ["", "not a key", f"  carol:{some_key('carol')} é ", f"odd:{some_key('odd')} google-ssh {{broken",
             expiring("east", some_key("east"), 86400, "+0200"), f"bob:{some_key('bob')} bob@laptop"]
EXPIRED = expiring("old", some_key("old"), -60)

# Each with the state that shows it, and where the two put the key.
DIFFERENCES = {
    "gcloud takes only 'true' for block-project-ssh-keys": ({"block-project-ssh-keys": "1"}, "project", "vm"),
    "gcloud takes only 'true' for enable-oslogin": ({"enable-oslogin": "t"}, "project", "profile"),
    "gcloud takes 'true' in any case": ({"enable-oslogin": "tRUE"}, "profile", "project"),
    "gcloud overlooks a blank sshKeys": ({"sshKeys": " "}, "project", "vm"),
    "gcloud widens a user that one VM has": ({"ssh-keys": f"ada:{some_key('ada')}"}, "project", "vm"),
}
ALIKE = [({}, "project"), ({"block-project-ssh-keys": "True"}, "vm"), ({"sshKeys": f"bob:{some_key(1)}"}, "vm"),
         ({"enable-oslogin": "TRUE"}, "profile"),
         ({"enable-oslogin": "FALSE", "block-project-ssh-keys": "no"}, "project")]
CASES = [*DIFFERENCES.values(), *[(metadata, place, place) for metadata, place in ALIKE]]


def generate(rng):
    lines = rng.sample([*ODD_LINES, EXPIRED], rng.randrange(6))
    items = {"startup-script": '#!/bin/sh\necho "é\\"\t<&>\n', "empty": "", "zebra": "\u2028😀",
             "ssh-keys": rng.choice(["\n", "\r\n"]).join(lines) + rng.choice(["", "\n"])}
    return dict(rng.sample(sorted(items.items()), rng.randrange(1, 5)))


def tidied(metadata):
    """The last difference: gcloud trims the lines of others, and drops those that are blank or have expired."""
    return {name: [line.strip() for line in value.splitlines() if line.strip() not in ("", EXPIRED)]
            if name in ("ssh-keys", "sshKeys") else value for name, value in metadata.items()}


@pytest.mark.parametrize("seed", [*range(len(CASES)),
                                  *(pytest.param(n, marks=pytest.mark.slow) for n in range(10, 50))])
def test_from_the_same_state(bed, seed):
    rng = random.Random(seed)
    switches, gclouds_place, our_place = CASES[seed % len(CASES)]
    [vm] = fleet(bed, 1)
    project, key = bed.world.projects["shop-prod"], bed.make_key()
    before = {"project": generate(rng), "vm": {**generate(rng), **switches}, "profile": {}}
    flags = rng.choice([[], ["--ssh-key-expiration=2040-01-31T14:00:00+02:00"]])
    if our_place == gclouds_place == "project" and rng.random() < 0.4:
        bed.world.deny("compute.projects.setCommonInstanceMetadata")
        our_place = gclouds_place = "vm"

    def after(*argv, **options):
        project.clear()
        project.update(before["project"])
        vm.metadata = dict(before["vm"])
        bed.world.profiles.clear()
        bed.run(*argv, **options)
        profile = bed.world.profiles[ACCOUNT].keys if bed.world.profiles else {}
        state = copy.deepcopy({"project": project, "vm": vm.metadata, "profile": profile})
        return [place for place in state if state[place] != before[place]], state

    changed, ours = after("iapssh", *flags, "web-0", "true")
    assert changed == [our_place]
    for name, value in ours[our_place].items() if our_place != "profile" else ():
        if (old := before[our_place].get(name, "")) != value:
            assert value.startswith(old) and key.split()[1] in value.removeprefix(old).removeprefix("\n").split("\n")[0]
    assert before[our_place].keys() <= ours[our_place].keys()
    changed, theirs = after(GCLOUD, "compute", "ssh", "web-0", f"--zone={B}", "--project=shop-prod", *flags,
                            "--tunnel-through-iap", "--command=true",
                            env={"PATH": f"{bed.script('fake/ssh', 'exit 0').parent}:/usr/bin:/bin"})
    assert changed == [gclouds_place]
    if our_place == gclouds_place:
        assert tidied(ours[our_place]) == tidied(theirs[our_place])
