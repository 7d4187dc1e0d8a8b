"""Runs in gcloud's Python, and then runs gcloud. It names nothing of gcloud's, and changes no file."""
import os
import sys

# -c has put the current folder first on the path, and no module may come from there.
sys.path[:] = [folder for folder in sys.path if folder]


def let_signals_pass_full_queues() -> None:
    """The tunnel has one short queue for data and for signals, such as "send an ack", which are exception classes.

    The only thread that empties it also puts signals into it, and would wait for itself if it were full.
    Data still waits for room, so memory stays bounded, and the order is kept.
    """
    import queue
    put_when_room = queue.Queue.put

    def put(self: "queue.Queue[object]", item: object, block: bool = True, timeout: "float | None" = None) -> None:
        if not (isinstance(item, type) and issubclass(item, BaseException)):
            return put_when_room(self, item, block, timeout)
        with self.not_empty:
            self._put(item)
            self.unfinished_tasks += 1
            self.not_empty.notify()

    setattr(queue.Queue, "put", put)


class XorMaskerSimple:
    """Without NumPy or wsaccel, the WebSocket library masks each byte of an upload in a loop. This is wsaccel's API."""

    def __init__(self, key: bytes) -> None:
        self.key = bytes(key)

    def process(self, data: bytes) -> bytes:
        size = len(data)
        mask = (self.key * (size // 4 + 1))[:size]
        return (int.from_bytes(data, "little") ^ int.from_bytes(mask, "little")).to_bytes(size, "little")


def offer_fast_masking() -> None:
    module = type(sys)("wsaccel.xormask")
    setattr(module, "XorMaskerSimple", XorMaskerSimple)
    sys.modules[module.__name__] = module


def tell_network_variables() -> None:
    """A wrapper or macOS may have set them, and gcloud prints only its properties."""
    import json
    import urllib.request
    told = [f"{scheme}_proxy={url}" for scheme, url in urllib.request.getproxies().items()]
    told += [f"{name}={value}" for name, value in os.environ.items() if name.endswith("_CA_BUNDLE")]
    print(json.dumps(["iapssh=1", *told]), flush=True)


def restart_with(words: "list[str]", command: "list[str]") -> None:
    """Python has taken the user's and the wrapper's arguments, which came after -c, for this script's."""
    ours = [word for word in os.environ["CLOUDSDK_PYTHON_ARGS"].split() if "CLOUDSDK_IAPSSH_START" in word]
    values = {index + 1 for index, word in enumerate(words) if word in ("-W", "-X")}
    names_a_program = any(index not in values and (not word.startswith("-") or word.startswith(("-m", "-c")))
                          for index, word in enumerate(words))
    arguments = ["-S"] * sys.flags.no_site + words + ([] if names_a_program else ours[:1])
    os.environ["CLOUDSDK_PYTHON_ARGS"] = " ".join(arguments)
    os.execv(sys.executable, [sys.executable, *arguments, *command])


def end_with_input() -> None:
    """A gcloud that listens on a port would keep it after iapssh was killed, where no signal tells of that."""
    import threading

    def watch() -> None:
        os.read(0, 1)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def main() -> None:
    import gc
    import runpy
    start = next((index for index, word in enumerate(sys.argv) if word.endswith("/gcloud.py")), 1)
    if start > 1:
        restart_with(sys.argv[1:start], sys.argv[start:])
    del sys.argv[0]
    gc.set_threshold(20_000)  # its imports make many objects and little garbage: this saves a tenth of its start
    let_signals_pass_full_queues()
    offer_fast_masking()
    if sys.argv[1:2] in (["config"], ["version"]):
        tell_network_variables()
    if any(word.startswith("--local-host-port=") for word in sys.argv):
        end_with_input()
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        gc.freeze()  # or Python spends a fifth of gcloud's time on freeing memory as it exits


main()
