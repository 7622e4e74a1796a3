"""Runs trials on Dask's workers. They share no file system with the coordinator, which stays the only writer."""

from collections.abc import Callable
from functools import partial

from fairtrial.engine.run import Remote
from fairtrial.errors import BadInput, needs_extra


def on_cluster(address: str, concurrency: int | None, say: Callable[[str], None]) -> Remote:
    """`say` is told what happens to the workers."""
    if not address.strip():
        raise BadInput("--cluster: the address is blank. Give the scheduler's, such as tcp://scheduler:8786.")
    with needs_extra("cluster"):
        from fairtrial.engine.cluster.coordinator import connect
    return partial(connect, address, concurrency, say)
