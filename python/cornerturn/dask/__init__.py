"""Transposes on Dask, for arrays and files beyond one machine. It needs `cornerturn[dask]`."""

try:
    from cornerturn.dask._arrays import transpose
    from cornerturn.dask._files import transpose_file
except ModuleNotFoundError as missing:
    missing.add_note("cornerturn.dask needs Dask: pip install 'cornerturn[dask]'")
    raise

__all__ = ["transpose", "transpose_file"]
