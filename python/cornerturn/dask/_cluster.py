"""What a transpose needs to know of a cluster and its workers."""

import dask.system
import distributed

from cornerturn import _native

# Dask starts to spill at 60% of a worker's limit, and the worker has other things to hold.
_SHARE_OF_LIMIT = 4
# For a worker that has no limit, or has not arrived yet.
_DEFAULT_WORKER_BYTES = 512 << 20
# Shared file systems fail now and then, and a task that fails for good does so at once.
RETRIES = 2


def machine() -> str | None:
    """What processes that share a page cache have in common, where that is known."""
    try:
        with open("/proc/sys/kernel/random/boot_id") as file:
            return file.read()
    except OSError:
        return None


def current_client() -> distributed.Client | None:
    try:
        return distributed.get_client()
    except ValueError:
        return None


def task_bytes(client: distributed.Client | None, memory: int | str | None) -> int:
    """The budget that suits the worker with the least memory for each of its threads."""
    if client is None:
        limits = [(_native.available_memory_bytes(), dask.system.CPU_COUNT)]
    else:
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        limits = [(worker["memory_limit"], worker["nthreads"]) for worker in workers] or [(0, 1)]
    given = None if memory is None else _native.size_in_bytes(memory)
    least_bytes = min(
        int(given or (limit or 0) // _SHARE_OF_LIMIT or _DEFAULT_WORKER_BYTES) // int(threads)
        for limit, threads in limits
    )
    if least_bytes < _native.LEAST_BUDGET_BYTES:
        raise ValueError(
            f"memory leaves {least_bytes} bytes for each of a worker's threads, and they need "
            f"{_native.LEAST_BUDGET_BYTES}; give a unit, as in '512M'"
        )
    return least_bytes
