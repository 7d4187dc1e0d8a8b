"""Answers that come out the same in every Python that the tests start, kept in files."""
import marshal
import os
import sys

from _blake2 import blake2b

FOLDER = f"{os.environ['BED_STARTS']}/memory-{sys.hexversion}"


def remembered(question, answer):
    """`answer` is called if nobody has asked before. Both are values that marshal can write."""
    path = f"{FOLDER}/{blake2b(marshal.dumps(question, 2), digest_size=20).hexdigest()}"
    try:
        with open(path, "rb") as file:
            return marshal.loads(file.read())
    except FileNotFoundError:
        found = answer()
    os.makedirs(FOLDER, exist_ok=True)
    with open(draft := f"{path}.{os.getpid()}", "wb") as file:
        marshal.dump(found, file)
    os.rename(draft, path)
    return found
