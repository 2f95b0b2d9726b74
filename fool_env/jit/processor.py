"""The processor that kernels are compiled for: this one, unless NUMBA_CPU_NAME names another."""

from numba.core.registry import cpu_target

_MICROCODED_PDEP = ("bdver4", "znver1", "znver2")


def target() -> tuple[str, str, str]:
    """LLVM's triple, processor name and features."""
    return cpu_target.target_context.codegen().magic_tuple()


def has_feature(name: str) -> bool:
    return f"+{name}" in target()[2].split(",")


def has_avx512() -> bool:
    return has_feature("avx512bw")


def has_fast_pdep() -> bool:
    """Before Zen 3, AMD's `pdep` takes some cycles for each set bit of its mask."""
    return has_feature("bmi2") and target()[1] not in _MICROCODED_PDEP
