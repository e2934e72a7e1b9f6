"""Spare Numba the machine code of functions that only kernels call.

A caller links their LLVM code and compiles it again, so theirs would never run. In deep chains of
small functions, making it would take a third of the first run.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnly(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Each function has had its own passes, and the kernel runs these on all together."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """Numba asks this of a library only in order to call `set_env`."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """Without machine code, there is no address to write the environment to."""


class InnerCompiler(Compiler):
    """Compiles as far as LLVM code."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
