"""Short cuts through Numba's compiler, which take over a third off the wait on a first call.

They lean on its internals, so `compile` takes them only with the versions of Numba that they were tested on.
"""

import gc
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _OuterLibrary(JITCodeLibrary):
    """Optimises once, when all functions are linked.

    Numba does it three times, so as to remove the reference counting that kernels do not have.
    """

    def _optimize_functions(self, module: Any) -> None:
        """Only put variables in registers, which leaves far less to link."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        builder = self._codegen._pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)


class _InnerLibrary(_OuterLibrary):
    """Stops at LLVM's intermediate code, which is optimised once it is linked into an outer kernel.

    Numba would optimise it, and make machine code that nothing runs, anew at each level of calls.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class OuterCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _OuterLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        collecting = gc.isenabled()
        gc.disable()  # it would search the compiler's many live objects again and again
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class InnerCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _InnerLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        # Callers find a function by its entry point, which must be a built-in of its own. It is never called.
        result = super().compile_extra(function)._replace(entry_point=[].clear)
        result.target_context.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


def ignore_literals(dispatcher: Any) -> None:
    """Compile an inner kernel once for all integers. Numba would compile it again for each constant."""
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, named: template([types.unliteral(arg) for arg in args], named)
