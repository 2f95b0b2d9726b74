"""The hot kernels use vector instructions on every processor, with the same results."""

import json
import re

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest

from fool_env.jit import intrinsics
from fool_env.jit.intrinsics import gather, nth_bit, spread
from tests.engine.support import run_python

# One instruction for each bit would take over 600 to write an observation, or to read one.
MOST_INSTRUCTIONS = 550
# x86, then ARM as Apple spells it, and as LLVM does on Windows.
VECTOR_PRODUCT = re.compile(r"vfmadd\d+ps .*%[yz]mm|fmla\.4s|fmla v\d+\.4s")
LOOP = re.compile(r"^(\S+):\n([^:]*?)^\S+ \1$", re.M)  # From a label to the jump back to it.
REGISTER_FLOATS = {"avx2": 8, "zen2": 8, "avx512": 16, "m1": 4}
LAYER_WIDTHS = 128 + 96 + 64 + 64 + 32


def hot_kernels(*targets):
    """By kernel, its lines of assembly."""
    llvm.initialize_all_targets()
    try:
        llvm.Target.from_triple("arm64-apple-darwin" if "m1" in targets else "x86_64-pc-linux")
    except RuntimeError:
        pytest.skip("this build of LLVM cannot compile for that processor")
    kernels = json.loads(run_python("-m", "tests.jit.cross_compile", *targets))
    return {
        name: [" ".join(line.split()) for line in re.findall(r"^(?:\t[a-z].*|\S+:)", text, re.M)]
        for name, text in kernels.items()
    }


@pytest.mark.slow
@pytest.mark.parametrize(("target", "pdeps"), [("zen2", 0), ("avx512", 1), ("m1", 0)])
def test_the_hot_kernels_suit_the_processor(target, pdeps):
    kernels = hot_kernels(target)

    # None falls back to scalar code.
    assert len(kernels["write_both"]) < MOST_INSTRUCTIONS
    assert len(kernels["read_boards"]) < MOST_INSTRUCTIONS
    products = sum(bool(VECTOR_PRODUCT.match(line)) for line in kernels["evaluate"])
    assert products >= LAYER_WIDTHS / REGISTER_FLOATS[target]

    # A layer's sums stay in registers, so the loop over its inputs only loads and multiplies.
    loops = LOOP.findall("\n".join(kernels["evaluate"]))
    sizes = [(len(VECTOR_PRODUCT.findall(body)), len(body.splitlines())) for _, body in loops]
    assert sum(products > 0 for products, _ in sizes) >= 5
    assert all(lines <= 2 * products + 12 for products, lines in sizes if products)

    # `pdep` is used only where it is fast.
    assert sum(line.startswith("pdepq") for line in kernels["random_policy"]) == pdeps


@pytest.mark.slow
def test_code_that_suits_only_avx512_would_be_noticed():
    assert len(hot_kernels("avx512", "avx2")["write_both"]) > 2 * MOST_INSTRUCTIONS


@pytest.mark.parametrize("avx512", [False, True])
@pytest.mark.parametrize("width", [3, 13, 16, 52, 53])
def test_spread_and_gather_touch_just_their_bytes(width, avx512, monkeypatch):
    monkeypatch.setattr(intrinsics, "has_avx512", lambda: avx512)

    @numba.njit
    def there_and_back(out, bits):
        spread(out, 5, bits, width)
        return gather(out, 5, width)

    for bits in np.random.default_rng(0).integers(-(2**63), 2**63, 50).tolist():
        out = np.full(70, 7, np.int8)
        assert there_and_back(out, bits) == bits % 2**width
        assert out.tolist() == [7] * 5 + [bits >> i & 1 for i in range(width)] + [7] * (65 - width)


def test_nth_bit_is_right_without_pdep(monkeypatch):
    monkeypatch.setattr(intrinsics, "has_fast_pdep", lambda: False)
    members = [0, 3, 31, 32, 52]
    find = numba.njit(lambda bits, n: nth_bit(bits, n))
    assert [find(sum(1 << m for m in members), n) for n in range(5)] == members
