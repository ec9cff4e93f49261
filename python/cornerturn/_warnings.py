"""Warnings that name the caller's line."""

import inspect
import warnings


def warn(message: str) -> None:
    """Issues a `UserWarning` from the innermost frame that is outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("cornerturn."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
