"""The rules, once, as Numba kernels over bitboards. Kernels trust their callers."""
