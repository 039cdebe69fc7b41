"""A worker process that is replaced when a task ruins it."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any


def ruins_process(error: BaseException | None) -> bool:
    """Whether the worker died, or may be left with a CUDA context in which every call fails."""
    return isinstance(error, BrokenExecutor) or "CUDA" in f"{type(error).__name__} {error}"


def explain(error: BaseException) -> str:
    if isinstance(error, BrokenExecutor):
        return "it crashed or timed out"
    return " ".join(f"{type(error).__name__}: {error}".split())[:240]


class Process:
    """So that one entry's crash or ruined CUDA context costs no other its result."""

    def __init__(self, method: str, setup: Callable[[], None] | None = None) -> None:
        self.context, self.setup = multiprocessing.get_context(method), setup
        self.executor = self.start()

    def start(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, self.context, self.setup)

    def attempt(self, function: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
        """What the function returns there, or else an entry that says why it failed."""
        future = self.executor.submit(function, *arguments)
        error = future.exception()
        if error is None:
            return future.result()
        if ruins_process(error):
            self.restart()
        return {"outcome": "failed", "message": explain(error)}

    def restart(self) -> None:
        self.executor.shutdown()
        self.executor = self.start()
