"""Compilation options, caching and SIMD. Only this package uses llvmlite and numba's internals."""
