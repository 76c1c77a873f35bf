"""Numba decorators: compiler options and on-disk caching for the package's kernels."""

import gzip
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from llvmlite import binding as llvm
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.codegen import JITCodeLibrary, get_host_cpu_features
from numba.core.compiler import Compiler
from numba.core.serialize import dumps

# The features that Numba compiles for: NUMBA_CPU_FEATURES overrides the processor's own.
_REQUESTED_FEATURES = getattr(numba.config, "CPU_FEATURES", None)
CPU_FEATURES = (
    get_host_cpu_features() if _REQUESTED_FEATURES is None else _REQUESTED_FEATURES
).split(",")

# Test rows per SIMD panel.
# Six vectors of this width fill three quarters of the registers under AVX-512, AVX2 and NEON.
PANEL_WIDTH = 64 if "+avx512bw" in CPU_FEATURES else 16

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class _SinglePassLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Runs LLVM's optimizer once. Numba's two earlier passes serve reference counting."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        # The kernels use explicit vectors, so these passes would only add compilation time.
        options.loop_vectorization = options.loop_unrolling = options.loop_interleaving = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _InlineLibrary(_SinglePassLibrary):
    """A helper's code, which is optimized and emitted only inside the kernels that inline it."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = llvm.Linkage.available_externally


class _KernelCompiler(Compiler):  # type: ignore[misc]
    """Numba's compiler with the libraries above, which shorten a first call."""

    def compile_extra(self, function: Any) -> Any:
        library_class = _InlineLibrary if self.state.flags.forceinline else _SinglePassLibrary
        self.state.library = library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


# Kernels allocate nothing, so Numba's reference counting is disabled. fastmath is off because
# parity with R depends on the order of float64 operations.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
    "pipeline_class": _KernelCompiler,
}

# Numba invalidates a cached kernel only when its own file changes. These files define code that
# kernels in other files inline, so their checksum is part of every kernel's cache key.
_INLINED_SOURCES = (
    "search/exact.py",
    "search/simd.py",
    "search/tile.py",
    "search/prefilter.py",
    "rcompat/base/random.py",
)
_PACKAGE = Path(__file__).parent
_CHECKSUM = zlib.crc32(b"".join((_PACKAGE / name).read_bytes() for name in _INLINED_SOURCES))


class _ChecksummedEntries(CompileResultCacheImpl):  # type: ignore[misc]
    """Stores each entry as gzip for its CRC, since damaged machine code would crash the process."""

    def reduce(self, compiled: Any) -> bytes:
        return gzip.compress(dumps(super().reduce(compiled)), compresslevel=0)

    def rebuild(self, context: Any, entry: bytes) -> Any:
        return super().rebuild(context, pickle.loads(gzip.decompress(entry)))


class _FastLoadingCache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without initializing the compiler, which takes half a second.

    A damaged or unwritable cache costs a recompilation, and never raises.
    """

    _impl_class = _ChecksummedEntries

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            loaded = self._load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise any error.
            with suppress(OSError):
                self.flush()
            return None
        # Concurrent compilation can store machine code under another process's signature.
        return loaded if loaded and loaded.signature.args == tuple(signature) else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


def compile_kernel(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile `function` on first call, release the GIL in it, and cache it on disk."""
    function.__qualname__ += f"_{_CHECKSUM:x}_{PANEL_WIDTH}"
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Raised if no cache directory is writable.
        compiled._cache = _FastLoadingCache(function)
    return cast("Callable[_Arguments, _Result]", compiled)


def compile_inline(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Compile a helper that is inlined into kernels and is not callable from Python."""
    compiled = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    return cast("Callable[_Arguments, _Result]", compiled)
