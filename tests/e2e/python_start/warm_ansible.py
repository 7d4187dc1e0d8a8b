"""Spares Ansible and its modules the work that comes out the same at every start. They stay the same processes."""
import _imp
import _sre
import atexit
import builtins
import gc
import io
import os
import re
import sys

from memory import FOLDER, remembered

FUTURE_ANNOTATIONS = 0x1000000


def remember_long_yaml():
    """Its table of redirected plugins and its list of settings."""
    import pickle
    import yaml
    parse = yaml.load

    def load(stream, Loader):
        if isinstance(stream, io.BufferedReader) and "/config/base.yml" in str(stream.name):
            stream = stream.read()
        if Loader is not yaml.CSafeLoader or type(stream) not in (str, bytes) or len(stream) < 50_000:
            return parse(stream, Loader)
        return pickle.loads(remembered(stream, lambda: pickle.dumps(parse(stream, Loader))))

    yaml.load = load


def remember_patterns():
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
        return _sre.compile(pattern, *remembered((pattern, flags), lambda: arguments(pattern, flags)))

    compiler.compile = compile


def share_packed_modules():
    """Ansible packs a module with all that it imports, and keeps that for one run. Its own modules are kept for all."""
    import tempfile
    make_folder, rename = tempfile.mkdtemp, os.rename
    os.makedirs(shared := f"{FOLDER}-modules", exist_ok=True)

    def mkdtemp(*arguments, **options):
        folder = make_folder(*arguments, **options)
        if str(options.get("prefix")).startswith("ansible-local-"):
            os.mkdir(f"{folder}/ansiballz_cache")
            for name in os.listdir(shared):
                os.symlink(f"{shared}/{name}", f"{folder}/ansiballz_cache/{name}")
        return folder

    def rename_and_share(old, new, **options):
        rename(old, new, **options)
        if "/ansiballz_cache/ansible.modules." in str(new):
            try:
                os.link(new, f"{shared}/{os.path.basename(new)}")
            except FileExistsError:
                pass

    tempfile.mkdtemp, os.rename = mkdtemp, rename_and_share


def import_paramiko_on_use():
    """2.14 imports it for every run, only to see whether it is there."""
    import importlib.util

    def real(name):
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules["paramiko"] is stand_in:
            del sys.modules["paramiko"]
        return getattr(importlib.import_module("paramiko"), name)

    if importlib.util.find_spec("paramiko"):
        sys.modules["paramiko"] = stand_in = type(sys)("paramiko")
        stand_in.__getattr__ = real


def remember_bytecode():
    """Python keeps none of what it imports from an archive, and Mitogen none of what it sends or receives."""
    translate = builtins.compile

    def compile(source, filename, mode, flags=0, dont_inherit=False, optimize=-1, **options):
        if not dont_inherit:
            flags |= sys._getframe(1).f_code.co_flags & FUTURE_ANNOTATIONS
        if options or flags or type(source) not in (str, bytes) or len(source) < 2000 or type(filename) is not str:
            return translate(source, filename, mode, flags, True, optimize, **options)
        code = remembered((source, mode, optimize), lambda: translate(source, filename, mode, 0, True, optimize))
        _imp._fix_co_filename(code, filename)
        return code

    builtins.compile = compile


def remember_mitogens_sources():
    """It strips the comments from its own modules, and searches every module's bytecode for imports."""
    import mitogen.master
    import mitogen.minify
    minimize, scan = mitogen.minify.minimize_source, mitogen.master.scan_code_imports
    mitogen.minify.minimize_source = lambda source: remembered(("minimize", source), lambda: minimize(source))
    mitogen.master.scan_code_imports = lambda code: remembered(("imports", code), lambda: list(scan(code)))


def when_imported(name, action):
    """Just before the module `name` is."""
    actions = {name: action}

    class Watcher:
        def find_spec(wanted, *_):
            actions.pop(wanted, int)()

    sys.meta_path.insert(0, Watcher)


def prepare(is_module):
    remember_patterns()
    atexit.register(gc.freeze)  # which leaves the last collections nothing to look at
    remember_bytecode()
    if not is_module:
        when_imported("ansible_mitogen.strategy", remember_mitogens_sources)
        remember_long_yaml()
        share_packed_modules()
        import_paramiko_on_use()
