"""polars waits for ever in a forked child once the parent has used it, as its threads are gone."""

import multiprocessing
import os
from threading import Thread

from certify.errors import InputError

_PATIENCE = 3.0
"""Seconds for reading one cell, which takes a millisecond."""
_used_by: list[int] = []


def refuse_broken_fork() -> None:
    import polars as pl

    if not _used_by and multiprocessing.parent_process() is None:
        _used_by.append(os.getpid())
    elif not _used_by:  # the parent's own code may have used polars, which only a trial shows
        trial = Thread(target=lambda: pl.read_csv(b"a\n1\n").select(pl.all() + 1), daemon=True)
        trial.start()
        trial.join(_PATIENCE)
        _used_by.append(os.getppid() if trial.is_alive() else os.getpid())
    if _used_by[0] != os.getpid():
        raise InputError(
            "tables can't be used in a process that was forked after its parent had used polars; start the "
            "workers with mp_context=multiprocessing.get_context('spawn'), or pass them arrays"
        )
