"""Print the hot kernels' assembly for another processor, as JSON. Nothing is run."""

import json
import sys

import llvmlite.binding as llvm
from numba import types

from fool_env.jit import compiler, processor

AVX2 = "+avx,+avx2,+bmi,+bmi2,+fma,+popcnt"
TARGETS = {
    "zen2": ("x86_64-unknown-linux-gnu", "znver2", AVX2),
    "avx2": ("x86_64-unknown-linux-gnu", "haswell", AVX2),
    "avx512": ("x86_64-unknown-linux-gnu", "znver4", f"{AVX2},+avx512f,+avx512bw,+avx512vl"),
    "m1": ("arm64-apple-darwin", "apple-m1", ""),
}


def assembly(code, triple, cpu, features):
    """Optimise as the compiler does, but with the other processor's costs."""
    machine = llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=3)
    module = llvm.parse_assembly(code)
    module.triple, module.data_layout = triple, str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization, tuning.slp_vectorization = True, False
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return machine.emit_assembly(module)


def hot_kernels():
    from agents.network.card_scorer import CardScorer
    from agents.network.features import read_boards
    from agents.players.random import random_policy
    from fool_env.observation import write_both

    state, data, floats, word = types.int64[::1], types.int8[::1], types.float32[::1], types.int64
    return {
        write_both: (state, word, data, data),
        read_boards: (data, types.Tuple([word, word, types.boolean]), state),
        CardScorer().kernels().evaluate: (state, floats, word, floats),
        random_policy: (state, types.uint64[::1], floats),
    }


def main(believed, real):
    """Kernels choose their instructions for the first target, and are assembled for the second."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    processor.target = lambda: TARGETS[believed]
    compiler._EntryLibrary._optimize_final_module = lambda library: None
    compiler._EntryLibrary._finalize_final_module = lambda library: None
    found = {}
    for kernel, arguments in hot_kernels().items():
        part = compiler.Kernel._callee(kernel, arguments).library
        whole = compiler._EntryLibrary(kernel.targetctx.codegen(), "whole")
        whole._final_module, whole.parts = part._final_module.clone(), part.parts
        whole.finalize()
        found[kernel.__name__] = assembly(str(whole._final_module), *TARGETS[real])
    print(json.dumps(found))


if __name__ == "__main__":
    from numba.core.compiler_lock import global_compiler_lock

    with global_compiler_lock:
        main(sys.argv[1], sys.argv[-1])
