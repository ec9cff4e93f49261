"""Transposes on Dask, for arrays and files beyond one machine. It needs `cornerturn[dask]`."""

try:
    from cornerturn.dask._arrays import transpose
    from cornerturn.dask._files import transpose_file
    from cornerturn.dask._stored import transpose_stored
except ModuleNotFoundError as missing:
    _package = str(missing.name).partition(".")[0]
    missing.add_note(
        f"cornerturn.dask needs the package {_package}: pip install 'cornerturn[dask]'"
    )
    raise

__all__ = ["transpose", "transpose_file", "transpose_stored"]
