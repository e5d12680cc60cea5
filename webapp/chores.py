"""Read, engrave and render in spare processes, where no file can stall or crash the server."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar, TypeVarTuple

import anyio
from anyio import to_process

from core.errors import InputError

AT_ONCE = 3
MOST_SECONDS = 600
Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


@cache
def _limiter() -> anyio.CapacityLimiter:
    return anyio.CapacityLimiter(AT_ONCE)


async def chore(function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    try:
        with anyio.fail_after(MOST_SECONDS):
            return await to_process.run_sync(
                function, *arguments, cancellable=True, limiter=_limiter()
            )
    except (TimeoutError, anyio.BrokenWorkerProcess) as error:
        raise InputError("this was too much to do at once, or the file is damaged") from error
