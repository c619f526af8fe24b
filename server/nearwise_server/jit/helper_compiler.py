"""Keeps helpers as unoptimised code until a kernel links them.

numba optimises every function together with all that it calls, and makes machine code of it. A
helper five calls deep is then compiled six times, which triples the time of a first start.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """The kernel that links this will."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class HelperCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        # numba wants a distinct built-in function here. Called, this one raises with the text.
        entry_point = f"{{only kernels can call {function.__name__}}}".format
        context = self.state.targetctx
        self.state.library = _LinkOnlyLibrary(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        context.insert_user_function(entry_point, result.fndesc, [result.library])
        return result._replace(entry_point=entry_point)
