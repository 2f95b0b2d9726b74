"""A quicker way through Numba's compiler, with our own cache. It relies on Numba's internals.

Numba optimises each function, wraps it for Python and makes machine code of it, and does all that
again inside each caller. Here a kernel that another kernel calls stops at LLVM's intermediate code,
as a *part*. Only an *entry*, which Python calls, is optimised, once, with all its parts.
"""

import gc
import hashlib
import inspect
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from weakref import WeakSet

import llvmlite.binding as llvm
from numba import config, types
from numba.core import typed_passes, untyped_passes
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler import CompilerBase, CompileResult, Flags, compile_extra
from numba.core.compiler_machinery import PassManager
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import make_intrinsic_template

from fool_env.jit.cache import KernelFiles
from fool_env.jit.hashing import fingerprint, options_text

_THIS_COMPILER = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()

# Numba's own list, less what serves closures, generators, `with`, `raise` and whole-array maths.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.InlineInlinables,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)

# What this file calls or overrides. Without one of these, importing it fails.
_RELIED_ON = (
    CompileResult._rebuild,
    CompileResult._reduce,
    CPUDispatcher._numba_type_,
    JITCodeLibrary._optimize_final_module,
    JITCodeLibrary._optimize_functions,
    JITCPUCodegen._pass_builder,
    NullCache.load_overload,
    NullCache.save_overload,
)


class _Overload(NamedTuple):
    """A shared kernel for some types of arguments, in terms that hold in another process."""

    name: str
    source: str | None
    arguments: tuple[Any, ...]

    def load(self) -> None:
        """The kernel exists, since the caller's fingerprint has been taken from it."""
        namesakes = (kernel for kernel in SharedKernel.every if kernel.__name__ == self.name)
        next(one for one in namesakes if one.freeze() == self.source).compile(self.arguments)


class _PartLibrary(JITCodeLibrary):
    """Intermediate code, which stays apart from that of its callees until an entry needs both."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.parts: dict[_PartLibrary, None] = {}
        self.shared: dict[_Overload, None] = {}

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, _PartLibrary):
            self.parts |= library.parts | {library: None}
            self.shared |= library.shared
        else:
            super().add_linking_library(library)

    def _optimize_functions(self, module: Any) -> None:
        """Only shrink the code, since each entry gets a copy."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())


class _EntryLibrary(_PartLibrary):
    def finalize(self) -> None:
        own = {function.name for function in self.get_defined_functions()}
        for part in self.parts:
            self._final_module.link_in(part._final_module, preserve=True)
            self._linking_libraries += part._linking_libraries
        for function in self.get_defined_functions():
            if function.name not in own:
                function.linkage = llvm.Linkage.internal
        super().finalize()

    def _optimize_final_module(self) -> None:
        builder = self._codegen._pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)


class _Typing:
    """Numba's typing context, with a memory: it tries dozens of templates for each `a + b`."""

    _known: ClassVar[dict[Any, Any]] = {}

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        key = function, tuple(arguments), tuple(dict(keywords).items())
        if key not in self._known:
            self._known[key] = self._context.resolve_function_type(function, arguments, keywords)
        return self._known[key]

    def resolve_setitem(self, target: Any, index: Any, value: Any) -> Any:
        return self.resolve_function_type(operator.setitem, (target, index, value), {})


class _Pipeline(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        state = self.state
        kind = _PartLibrary if state.flags.no_compile else _EntryLibrary
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        state.typingctx = _Typing(state.typingctx)
        # Symbols are numbered in the order of compilation, and so would clash between processes.
        if source := fingerprint(state.func_id.func):
            state.func_id.unique_id = int(source[:12], 16)
        passes = PassManager("kernel")
        for step in _PASSES:
            passes.add_pass(step)
        passes.finalize()
        return [passes]


@contextmanager
def _compiling() -> Iterator[None]:
    """Kernels cannot run as Python, so NUMBA_DISABLE_JIT is left to the user's own functions."""
    disabled, collecting = config.DISABLE_JIT, gc.isenabled()
    config.DISABLE_JIT = 0
    gc.disable()  # The compiler makes millions of objects, and few of them are garbage.
    try:
        yield
    finally:
        config.DISABLE_JIT = disabled
        if collecting:
            gc.enable()


class _EntryCache(NullCache):
    """Stands where a dispatcher expects Numba's cache."""

    def __init__(self, kernel: "Kernel") -> None:
        self._files = KernelFiles(kernel.py_func)
        self._kernel = kernel

    def _variant(self, arguments: Any) -> str:
        # The closures of one function live side by side, whereas an edit replaces its entry.
        closure = self._kernel.freeze() if self._kernel.py_func.__closure__ else None
        return repr((list(map(str, arguments)), options_text(self._kernel), closure))

    def load_overload(self, arguments: Any, context: Any) -> Any:
        # Numba would first load its whole compiler, which doubles the start-up time. Kernels
        # allocate nothing, so they need none of it.
        source = self._kernel.freeze()
        stored = source and self._files.load(self._variant(arguments), source + _THIS_COMPILER)
        if not stored:
            return None
        shared, compiled = stored
        for overload in shared:
            overload.load()
        return CompileResult._rebuild(context, *compiled)

    def save_overload(self, arguments: Any, compiled: Any) -> None:
        source = self._kernel.freeze()
        # If a constant was assigned since a callee's first use, the code may have either value.
        is_unchanged = source == fingerprint(self._kernel.py_func, as_first_used=False)
        # Addresses die with the process.
        if source and is_unchanged and not compiled.library.has_dynamic_globals:
            stored = list(compiled.library.shared), compiled._reduce()
            self._files.save(self._variant(arguments), source + _THIS_COMPILER, stored)


class Kernel(CPUDispatcher):
    """To Python an entry, and to other kernels a part."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, {}, options | {"nopython": True}, _Pipeline)
        self._cache = _EntryCache(self)
        self.frozen_fingerprint: str | None = None

    def __reduce__(self) -> str:
        return self.__qualname__  # By name, as a plain function is pickled.

    def freeze(self) -> str | None:
        """Numba keeps the constants of a kernel's first use, so its callers must hash those."""
        self.frozen_fingerprint = self.frozen_fingerprint or fingerprint(self.py_func)
        return self.frozen_fingerprint

    def compile(self, signature: Any) -> Any:
        with _compiling():
            return super().compile(signature)

    def _callee(self, arguments: tuple[Any, ...]) -> Any:
        flags = self.targetdescr.options.parse_as_flags(Flags(), self.targetoptions)
        flags.no_compile = flags.no_cpython_wrapper = True
        self.freeze()
        contexts = self.typingctx, self.targetctx
        with _compiling():
            return compile_extra(
                *contexts, self.py_func, arguments, None, flags, {}, None, _Pipeline
            )

    def _link(self, callee: Any, caller: Any) -> None:
        caller.add_linking_library(callee.library)

    @cached_property
    def _plain(self) -> Any:
        return CPUDispatcher(self.py_func, {}, self.targetoptions)

    @cached_property
    def _numba_type_(self) -> Any:
        """What Numba takes this for when another function names it: an intrinsic."""

        def typed(typing: Any, *arguments: Any) -> Any:
            callee = self._callee(arguments)

            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                if isinstance(caller := context.active_code_library, _PartLibrary):
                    self._link(callee, caller)
                    return context.call_internal(builder, callee.fndesc, signature, values)
                # A plain `njit` function knows nothing of parts, so it gets a plain callee.
                with _compiling():
                    plain = self._plain.get_compile_result(signature)
                caller.add_linking_library(plain.library)
                return context.call_internal(builder, plain.fndesc, signature, values)

            return callee.signature, generate

        parameters = inspect.signature(self.py_func).parameters.values()
        first = inspect.Parameter("_typing", inspect.Parameter.POSITIONAL_ONLY)
        typed.__signature__ = inspect.Signature([first, *parameters])  # type: ignore[attr-defined]
        template = make_intrinsic_template(self, typed, self.__name__, kwargs={"target": "cpu"})
        return types.Function(template)


class SharedKernel(Kernel):
    """Other kernels call its machine code, and get no copy."""

    every: ClassVar[WeakSet["SharedKernel"]] = WeakSet()

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, options)
        self.every.add(self)

    def _callee(self, arguments: tuple[Any, ...]) -> Any:
        self.compile(arguments)
        return self.overloads[arguments]

    def _link(self, callee: Any, caller: Any) -> None:
        caller.shared[_Overload(self.__name__, self.freeze(), callee.signature.args)] = None
