"""Three short cuts through Numba's compiler, which take a third off the wait on a first call.

They lean on its internals, so `compile` takes them only with the versions of Numba that they were tested on.
"""

import gc
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class OuterCompiler(Compiler):
    """Pauses the garbage collector, which would search the compiler's many live objects again and again."""

    def compile_extra(self, function: Any) -> Any:
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class _LinkOnlyLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class InnerCompiler(Compiler):
    """Stops at LLVM's intermediate code, which is optimised once it is linked into an outer kernel.

    Numba would optimise it, and make machine code that nothing runs, anew at each level of calls.
    """

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        # Callers find a function by its entry point, which must be a built-in of its own. It is never called.
        result = super().compile_extra(function)._replace(entry_point=[].clear)
        result.target_context.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


def ignore_literals(dispatcher: Any) -> None:
    """Compile an inner kernel once for all integers. Numba would compile it again for each constant."""
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, named: template([types.unliteral(arg) for arg in args], named)
