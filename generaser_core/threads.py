"""Work on several cores. OpenCV, NumPy, FFmpeg and torch all let go of the interpreter."""

import contextvars
import ctypes
import platform
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

import cv2

K = TypeVar("K")
T = TypeVar("T")
# Each one holds a frame's working images, so more would cost more memory than they save time.
WORKERS = min(cv2.getNumberOfCPUs(), 4)


def in_order(tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
    """Their results. When a task is drawn, at most WORKERS earlier ones are unfinished."""
    running: deque[Future[T]] = deque()
    with ThreadPoolExecutor(WORKERS) as pool:
        for task in tasks:
            running.append(pool.submit(task))
            if len(running) > WORKERS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def release_memory() -> None:
    """glibc keeps what each thread has freed, which in a long job comes to more than is in use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


class Memo(Generic[K, T]):
    """Values that are made when first asked for, by one thread at a time."""

    def __init__(self) -> None:
        self._values: dict[K, T] = {}
        self._lock = threading.Lock()

    def __contains__(self, key: K) -> bool:
        return key in self._values

    def get(self, key: K, make: Callable[[K], T]) -> T:
        if key not in self._values:
            with self._lock:
                if key not in self._values:
                    self._values[key] = make(key)
        return self._values[key]

    def keep(self, wanted: Callable[[K], bool]) -> None:
        for key in list(self._values):
            if not wanted(key):
                del self._values[key]


class AbandonedError(Exception):
    """Unwinds a consumer whose producer has failed."""


class Consumer(Generic[T]):
    """Runs `consume` in a thread on what is `put`. A failure on either side stops both.

    The producer keeps its own thread, because torch's modes and the host's devices belong to one.
    """

    def __init__(self, consume: Callable[[Iterator[T]], None]) -> None:
        self._items: queue.Queue[T] = queue.Queue(1)
        self._closed = self._abandoned = False
        self._pool = ThreadPoolExecutor(1)
        self._done = self._pool.submit(contextvars.copy_context().run, consume, self._drain())

    def __enter__(self) -> "Consumer[T]":
        return self

    def __exit__(self, failure: Any, *_: Any) -> None:
        self._abandoned, self._closed = failure is not None, True
        try:
            if not failure:
                self._done.result()
        finally:
            self._abandoned = True
            self._pool.shutdown()

    def check(self) -> None:
        """For both sides to call often: raises if the other has failed."""
        if self._abandoned:
            raise AbandonedError
        if self._done.done():
            self._done.result()

    def put(self, item: T) -> None:
        while not self._done.done():
            try:
                return self._items.put(item, timeout=0.05)
            except queue.Full:
                continue
        return self._done.result()

    def _drain(self) -> Iterator[T]:
        while not (self._closed and self._items.empty()) and not self._abandoned:
            try:
                yield self._items.get(timeout=0.05)
            except queue.Empty:
                continue
        if self._abandoned:
            raise AbandonedError
