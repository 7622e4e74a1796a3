"""A run's scratch folder, and a watcher that clears up if fairtrial is killed before it can do so itself.

The watcher is a shell that waits on a pipe, which only this process's death closes. Python starts only then.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fairtrial.sandbox.strays import STARTING, clan, end_clan
from fairtrial.sandbox.trees import remove_tree

LAST_WISH = ".last-wish"
"""A file in the scratch folder that ends so holds a command for the watcher to run, its words parted by NUL."""


class Scratch:
    def __init__(self) -> None:
        self.path = os.path.realpath(tempfile.mkdtemp(prefix="fairtrial-"))
        afterwards = [sys.executable, "-P", "-m", __name__, self.path, str(clan())]
        # A bare descriptor, since a file object would be closed when it is collected.
        waiting, self._alive = os.pipe()
        with STARTING:
            self._watcher = subprocess.Popen(
                ["/bin/sh", "-c", 'read -r never; exec "$@"', "sh", *afterwards],
                stdin=waiting,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        os.close(waiting)

    def remove(self) -> None:
        remove_tree(self.path)
        self._watcher.kill()
        self._watcher.wait()
        os.close(self._alive)


def _clear_up(scratch: str, of_clan: int) -> None:
    end_clan(of_clan)
    wishes = [wish.read_bytes().split(b"\0") for wish in Path(scratch).glob(f"*{LAST_WISH}")]
    # A container that was still being made is there only the second time, and cannot start without its folders.
    for pause in (0, 3) if wishes else (0,):
        time.sleep(pause)
        for wish in filter(all, wishes):
            subprocess.run(wish)
        remove_tree(scratch)


if __name__ == "__main__":
    _clear_up(sys.argv[1], int(sys.argv[2]))
