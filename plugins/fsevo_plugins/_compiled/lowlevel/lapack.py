"""LAPACK routines that kernels call directly."""

from typing import Any

from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

# numba's own Cholesky copies its input and raises. Linked by name, as a pointer can't be cached.
add_symbol("fsevo_dpotrf", get_cython_function_address("scipy.linalg.cython_lapack", "dpotrf"))
dpotrf: Any = types.ExternalFunction("fsevo_dpotrf", types.void(*[types.voidptr] * 5))
