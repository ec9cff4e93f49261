"""The `progress` keyword: a bar on standard error, or a function of the caller's."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import TypeAlias

Progress: TypeAlias = bool | Callable[[int, int | None], object] | None
Watcher: TypeAlias = Callable[[str, int, int | None], object]
"""It is given a stage of the work, how many of its bytes are done, and their total if known."""

# Quick work shows no bar unless one was asked for, and a notebook keeps up with this rate.
_SECONDS_BETWEEN_DRAWINGS = 0.2
_BAR_WIDTH = 30


@contextlib.contextmanager
def watching(progress: Progress) -> Iterator[Watcher | None]:
    """What to tell of the work's progress, if anything. A bar's line is ended afterwards."""
    if callable(progress):
        yield lambda _stage, done_bytes, total_bytes: progress(done_bytes, total_bytes)
    elif progress is not None and not isinstance(progress, bool):
        raise TypeError(f"progress must be True, False, None or a function, not {progress!r}")
    elif sys.stderr is not None and (progress or (progress is None and _is_watched())):
        bar = _Bar(delay_seconds=0 if progress else _SECONDS_BETWEEN_DRAWINGS)
        try:
            yield bar.update
        finally:
            bar.close()
    else:
        yield None


def _is_watched() -> bool:
    """Whether standard error is a terminal, or a notebook's cell, which says that it is none."""
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel.")


class _Bar:
    def __init__(self, delay_seconds: float) -> None:
        self._due = time.monotonic() + delay_seconds
        self._line = ""
        self._drawn_width = 0

    def update(self, stage: str, done_bytes: int, total_bytes: int | None) -> None:
        if total_bytes:
            share = min(done_bytes / total_bytes, 1)
            self._line = f"{stage} [{'=' * int(share * _BAR_WIDTH):{_BAR_WIDTH}}] {share:4.0%}"
        else:
            self._line = f"{stage} {done_bytes >> 20} MiB"
        if time.monotonic() >= self._due:
            self._draw(end="")

    def close(self) -> None:
        if self._drawn_width:
            self._draw(end="\n")

    def _draw(self, end: str) -> None:
        print(f"\r{self._line:{self._drawn_width}}", end=end, file=sys.stderr, flush=True)
        self._drawn_width = len(self._line)
        self._due = time.monotonic() + _SECONDS_BETWEEN_DRAWINGS
