"""Ordinary Python that Numba cannot read, in a user's function, rewritten to a form that it can."""

import __future__

import ast
import linecache
from contextlib import suppress
from types import CodeType, FunctionType

from rl_envs.support.jit.reach import nested_code

SUPER = "_super_of"  # takes the class and the object, as `super` does


def rewritten(function: FunctionType) -> CodeType:
    """The function's code after `_Rewriter`. It is left as it is unless its source compiles to that code."""
    code = function.__code__
    with suppress(SyntaxError, ValueError):
        module = ast.parse("".join(linecache.getlines(code.co_filename, function.__globals__)))
        # A notebook compiles each statement of a cell alone, which can give other bytecode.
        for tree in (module, *(ast.Module([statement], []) for statement in module.body)):
            if _same_function_in(tree, code) == code:
                new = _same_function_in(ast.fix_missing_locations(_Rewriter().visit(tree)), code)
                return new if new and new.co_freevars == code.co_freevars else code
    return code


def _same_function_in(tree: ast.Module, code: CodeType) -> CodeType | None:
    flags = code.co_flags & __future__.annotations.compiler_flag
    compiled = compile(tree, code.co_filename, "exec", flags, dont_inherit=True)
    place = code.co_qualname, code.co_firstlineno
    found = [inner for inner in nested_code(compiled) if (inner.co_qualname, inner.co_firstlineno) == place]
    return found[0] if len(found) == 1 else None


class _Rewriter(ast.NodeTransformer):
    receiver = "self"

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, self.receiver = self.receiver, node.args.args[0].arg if node.args.args else ""
        self.generic_visit(node)
        self.receiver = outer
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Call(func=ast.Name(id="super") as function, args=[]) if self.receiver:
                function.id = SUPER
                node.args = [ast.Name("__class__", ast.Load()), ast.Name(self.receiver, ast.Load())]
            # These read a generator to its end, so a list gives the same.
            case ast.Call(func=ast.Name(id="max" | "min" | "sum"), args=[ast.GeneratorExp() as generator]):
                node.args = [ast.copy_location(ast.ListComp(generator.elt, generator.generators), generator)]
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        match node:
            # To Numba, 2 ** n is a whole number of 64 bits, and so 0 if n is negative or large.
            case ast.BinOp(op=ast.Pow(), right=exponent) if not isinstance(exponent, ast.Constant):
                node.left = ast.BinOp(node.left, ast.Mult(), ast.Constant(1.0))
        return node
