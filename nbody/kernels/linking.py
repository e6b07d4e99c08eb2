"""A Numba pipeline for functions that only other kernels call.

Numba optimises each function together with all that it calls, and makes machine code of it. For a
function ten calls below the entry point that is done ten times over, and only the last is used.
"""

from typing import Any

from llvmlite import binding, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """Stays in LLVM's own form until an entry point links it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # All that Numba needs in memory is the variable in which it notes a function's environment.
        stub = ir.Module(self.name)
        for variable in self._final_module.global_variables:
            if "NumbaEnv" in variable.name:
                pointer = ir.GlobalVariable(stub, ir.IntType(8).as_pointer(), variable.name)
                pointer.linkage, pointer.initializer = "common", pointer.value_type(None)
        self.codegen._add_module(binding.parse_assembly(str(stub)))
        self._finalize_dynamic_globals()
        self._finalized = True


class LinkOnly(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
