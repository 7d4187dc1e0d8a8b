"""Runs in the Python of gcloud's tunnel, and then runs gcloud. It names nothing of gcloud's, and changes no file."""
import sys

# -c has put the current folder first on the path, and no module may come from there.
sys.path[:] = [folder for folder in sys.path if folder]


def let_signals_pass_full_queues() -> None:
    """The tunnel has one short queue for data and for signals, such as "send an ack", which are exception classes.

    The only thread that empties it also puts signals into it, and would wait for itself if it were full.
    Data still waits for room, so memory stays bounded, and the order is kept.
    """
    import queue
    from typing import Any
    put_when_room = queue.Queue.put

    def put(self: Any, item: object, block: bool = True, timeout: Any = None) -> None:
        if not (isinstance(item, type) and issubclass(item, BaseException)):
            return put_when_room(self, item, block, timeout)
        with self.not_empty:
            self._put(item)
            self.unfinished_tasks += 1
            self.not_empty.notify()

    setattr(queue.Queue, "put", put)


def end_with_input() -> None:
    """A gcloud that listens on a port would keep it after iapssh was killed, where no signal tells of that."""
    import os
    import threading

    def watch() -> None:
        os.read(0, 1)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def main() -> None:
    import gc
    import runpy
    gc.set_threshold(20_000)  # its imports make many objects and little garbage: this saves a tenth of its start
    let_signals_pass_full_queues()
    del sys.argv[0]
    if any(word.startswith("--local-host-port=") for word in sys.argv):
        end_with_input()
    runpy.run_path(sys.argv[0], run_name="__main__")


main()
