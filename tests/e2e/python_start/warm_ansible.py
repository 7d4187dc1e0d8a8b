"""Spares Ansible the work that comes out the same at every start. It stays the process that its caller started."""
import atexit
import gc
import hashlib
import io
import os
import pickle
import re
import sys

import _sre
import yaml


def remembered(folder, question, answer):
    path = f"{folder}/{hashlib.sha1(repr((sys.version, question)).encode()).hexdigest()}"
    try:
        with open(path, "rb") as file:
            return pickle.load(file)
    except FileNotFoundError:
        found = answer()
    with open(draft := f"{path}.{os.getpid()}", "wb") as file:
        pickle.dump(found, file)
    os.rename(draft, path)
    return found


def remember_long_yaml(folder):
    """Its table of redirected plugins and its list of settings."""
    parse = yaml.load

    def load(stream, Loader):
        if isinstance(stream, io.BufferedReader) and "/config/base.yml" in str(stream.name):
            stream = stream.read()
        if Loader is not yaml.CSafeLoader or not isinstance(stream, (str, bytes)) or len(stream) < 50_000:
            return parse(stream, Loader)
        return remembered(folder, stream, lambda: parse(stream, Loader))

    yaml.load = load


def remember_patterns(folder):
    """Regular expressions, which Python's compiler for them turns into the arguments of _sre.compile."""
    compiler, translate = re._compiler, re._compiler.compile

    def arguments(pattern, flags):
        tree = re._parser.parse(pattern, flags)
        names = {number: name for name, number in tree.state.groupdict.items()}
        return (flags | tree.state.flags, [*map(int, compiler._code(tree, flags))], tree.state.groups - 1,
                tree.state.groupdict, tuple(map(names.get, range(tree.state.groups))))

    def compile(pattern, flags=0):
        if type(pattern) not in (str, bytes) or len(pattern) < 30:
            return translate(pattern, flags)
        return _sre.compile(pattern, *remembered(folder, (pattern, flags), lambda: arguments(pattern, flags)))

    compiler.compile = compile


def remember_in(folder):
    remember_long_yaml(folder)
    remember_patterns(folder)
    atexit.register(gc.freeze)  # which leaves the last collections nothing to look at
