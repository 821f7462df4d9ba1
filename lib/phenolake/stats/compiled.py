"""Numba compilation that is cached on disk and put off until a loop is first called."""

import sys
from collections.abc import Callable
from functools import cached_property, partial, update_wrapper
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")

# Importing numba and loading a cached loop takes about as long as this many interpreted steps.
_STEPS_WORTH_COMPILING = 1_200_000
# And one more loop, once numba is there.
_STEPS_WORTH_LOADING = 20_000


class Loop(Generic[P, R]):
    """A loop that runs compiled when called, or interpreted through `for_steps` when the work is tiny."""

    def __init__(self, function: Callable[P, R], options: dict[str, Any]) -> None:
        self._function = function
        self._options = options
        self._interpreted_steps = 0
        update_wrapper(self, function)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.native(*args, **kwargs)

    def for_steps(self, steps: int) -> Callable[P, R]:
        """Pick the quicker form for this much work, so that one query from a cold start skips numba."""
        return self.native if self.repays(steps) else self._function

    def repays(self, steps: int) -> bool:
        """Whether it is time to compile, now that this much more would have to be done without."""
        self._interpreted_steps += steps
        enough = _STEPS_WORTH_LOADING if "numba" in sys.modules else _STEPS_WORTH_COMPILING
        return "native" in self.__dict__ or self._interpreted_steps > enough

    @cached_property
    def native(self) -> Callable[P, R]:
        import numba

        source: Any = self._function
        # Numba can only call other loops in their compiled form.
        callees = {
            name: callee.native
            for name in source.__code__.co_names
            if isinstance(callee := source.__globals__.get(name), Loop) and callee is not self
        }
        linked = FunctionType(source.__code__, source.__globals__ | callees, argdefs=source.__defaults__)
        return numba.njit(cache=True, nogil=True, error_model="numpy", **self._options)(linked)


def compiled(**options: Any) -> Callable[[Callable[P, R]], Loop[P, R]]:
    """Like `numba.njit(**options)`, with numba imported on first use."""
    return lambda function: Loop(function, options)


class _Items(Loop[[np.ndarray], Any]):
    def __call__(self, array: np.ndarray) -> Any:
        return array.data


@partial(_Items, options={"inline": "always"})
def items(array: np.ndarray) -> Any:
    """Inside a loop: an array of one axis. Interpreted, it gives Python's numbers, several times as quickly."""
    return array
