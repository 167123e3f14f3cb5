"""The decorators that compile kernels, and array passing without reference counts."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, event

from fsevo_plugins._compiled.lowlevel.cache import compile_cached

logger = logging.getLogger("fsevo.evaluator")

_TUPLE: Any = numba.types.BaseTuple
_compile = partial(compile_cached, nogil=True, error_model="numpy", no_cfunc_wrapper=True)

# Sums may be reordered, but NaN and infinity keep their meaning.
kernel: Callable[..., Any] = partial(_compile, fastmath={"reassoc", "contract", "nsz"})
exact_kernel: Callable[..., Any] = partial(_compile, fastmath=False)
# Multiplications and additions may fuse (FMA), but keep their order.
ordered_kernel: Callable[..., Any] = partial(_compile, fastmath={"contract"})
# For helpers in a hot loop, where a call would copy every field of each array argument.
exact_inline: Callable[..., Any] = partial(exact_kernel, forceinline=True)
ordered_inline: Callable[..., Any] = partial(ordered_kernel, forceinline=True)
intrinsic: Callable[..., Any] = numba.extending.intrinsic  # its annotations count the context


class _CompileNotice(event.Listener):
    is_logged = False

    def on_start(self, started: event.Event) -> None:
        if not self.is_logged and started.data["dispatcher"].__module__.startswith(__package__):
            self.is_logged = True
            logger.info("Compiling this model's kernels. They are kept on disk for later runs.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


@intrinsic
def borrow_without_refcount(_: Any, arrays: Any) -> Any:
    """Return an array, or a tuple with arrays, without numba's atomic reference counting.

    Use it only on a kernel's own arguments, which the caller keeps alive. Never return the result.
    """

    def clear_meminfo(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, _TUPLE):
            items = enumerate(cgutils.unpack_tuple(builder, value))
            return context.make_tuple(
                builder, kind, [clear_meminfo(context, builder, kind[i], each) for i, each in items]
            )
        if not isinstance(kind, numba.types.Array):
            return value
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = cgutils.get_null_value(array.meminfo.type)
        return array._getvalue()

    return arrays(arrays), lambda context, builder, _, values: clear_meminfo(
        context, builder, arrays, values[0]
    )


@kernel
def dot(a: np.ndarray, b: np.ndarray) -> float:
    """Return the inner product of two (n,) vectors. For small `n` it is faster than BLAS."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
