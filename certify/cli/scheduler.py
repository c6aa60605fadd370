"""The connection to a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from certify.errors import InputError, shown


@contextmanager
def connected(address: str | None, timeout: float = 10) -> Iterator[Executor | None]:
    """An executor on the scheduler at this address, or None without one."""
    if address is None:
        yield None
        return
    if not address.strip():
        raise InputError("the scheduler's address is empty")
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install 'certify-clustering[dask]'") from None
    try:
        client = Client(address, timeout=timeout, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {shown(address)}: {shown(str(error))}") from None
    with client:
        yield client.get_executor(pure=False)
