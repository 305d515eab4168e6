"""The one event loop on which all async engine code runs, and bridges between it and blocking code."""

import asyncio
import concurrent.futures
import contextvars
import os
import threading
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_loops_lock = threading.Lock()
_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process id, because a fork does not inherit the thread


def wait(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Run a coroutine on the shared loop, from any other thread. Ctrl-C cancels it."""
    if threading.current_thread().name == __name__:
        coroutine.close()
        raise RuntimeError("wait() would block the loop that it waits for: use await here.")
    future = asyncio.run_coroutine_threadsafe(_catch_exit(coroutine), _loop())
    try:
        while not future.done():  # in short waits, which every system lets a signal interrupt
            concurrent.futures.wait([future], timeout=0.2)
    finally:
        future.cancel()
    outcome = future.result()
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome[0]


async def _catch_exit(coroutine: Coroutine[Any, Any, Result]) -> tuple[Result] | BaseException:
    """Return the result in a tuple, or else the SystemExit or KeyboardInterrupt that the coroutine raised."""
    try:
        return (await coroutine,)
    except (SystemExit, KeyboardInterrupt) as stop:  # asyncio would end the loop for everybody
        return stop


def _loop() -> asyncio.AbstractEventLoop:
    with _loops_lock:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name=__name__, daemon=True).start()
        return _loops[os.getpid()]


async def in_thread(work: Callable[[], Result]) -> Result:
    """Run blocking code in a thread of its own, so that a hang fills no pool and does not delay the exit."""
    future: concurrent.futures.Future[Result] = concurrent.futures.Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(future)


class Batcher(Generic[Item, Result]):
    """Gathers concurrent calls into lists for a blocking function, which runs off the loop, one list at a time."""

    def __init__(
        self, work: Callable[[list[Item]], Sequence[Result]], max_size: int = 500, idle_seconds: float = 0
    ) -> None:
        """A batch starts when it has `max_size` items, or when none has arrived for `idle_seconds`."""
        self._work = work
        self._max_size = max_size
        self._idle_seconds = idle_seconds
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._thread = concurrent.futures.ThreadPoolExecutor(1)
        self._task: asyncio.Task[None] | None = None

    def __call__(self, item: Item) -> "asyncio.Future[Result]":
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())
        return future

    async def _run(self) -> None:
        while self._waiting:
            seen = 0
            while seen < len(self._waiting) < self._max_size:
                seen = len(self._waiting)
                await asyncio.sleep(self._idle_seconds)
            batch = [(item, future) for item, future in self._waiting[: self._max_size] if not future.done()]
            del self._waiting[: self._max_size]
            if batch:
                await self._run_batch(batch)

    async def _run_batch(self, batch: list[tuple[Item, "asyncio.Future[Result]"]]) -> None:
        loop = asyncio.get_running_loop()
        context = contextvars.copy_context()
        try:
            results = await loop.run_in_executor(self._thread, context.run, self._work, [item for item, _ in batch])
            for (_, future), result in zip(batch, results, strict=True):
                if not future.done():
                    future.set_result(result)
        except Exception as error:
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)
