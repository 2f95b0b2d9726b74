"""Name the instruction set that the kernels are compiled for, and limit it to AVX2."""

import os
import sys

import llvmlite.binding as llvm

from fool_env.jit.processor import has_avx512, has_feature, target

_BEYOND_AVX2 = ("avx512", "avx10", "amx", "evex")
_LIMITS = {
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",  # Pgx
    "ATEN_CPU_CAPABILITY": "avx2",  # PyTorch, and its two libraries of matrix products
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}


def instruction_set() -> str:
    triple, processor, _ = target()
    if has_avx512():
        return f"AVX-512 on {processor}"
    if has_feature("avx2"):
        return f"AVX2 on {processor}"
    return f"{'SSE' if triple.startswith('x86') else 'NEON'} on {processor}"


def limit_to_avx2() -> None:
    """Start again with the limit, which all these libraries read when they are imported."""
    if not has_feature("avx2"):
        sys.exit(f"--avx2 needs a processor that has it, not {instruction_set()}")
    if not has_avx512():
        return
    features = llvm.get_host_cpu_features()
    features.update({name: False for name in features if name.startswith(_BEYOND_AVX2)})
    limits = _LIMITS | {"NUMBA_CPU_FEATURES": features.flatten()}
    os.execve(sys.executable, sys.orig_argv, os.environ | limits)
