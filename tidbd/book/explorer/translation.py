"""Translation of rules and generators from Python to JavaScript, with pscript."""

import ast
import inspect
from collections.abc import Callable
from types import FunctionType

import pscript


def translate_functions(*functions: Callable[..., object]) -> str:
    """Return JavaScript that defines functions, and the globals that they use, recursively.

    Parameters
    ----------
    *functions
        Undecorated functions in the subset of Python that ``tidbd.rules`` uses. A global that
        they read must be such a function, a number, or a function of ``math``.

    Returns
    -------
    str
        A script that defines each as a global variable with its Python name.
    """
    definitions: dict[str, str] = {}
    for function in functions:
        _collect_definitions(function.__name__, function, definitions)
    return str(pscript.py2js("\n".join(definitions.values())))


def _collect_definitions(name: str, value: object, definitions: dict[str, str]) -> None:
    """Add Python source for the global ``name``, and for its dependencies, to ``definitions``."""
    if name in definitions:
        return
    if inspect.isbuiltin(value):
        definitions[name] = f"{name} = Math.{value.__name__}"
    elif inspect.isfunction(value):
        definitions[name] = _prepare_source(value)
        for global_name, global_value in inspect.getclosurevars(value).globals.items():
            _collect_definitions(global_name, global_value, definitions)
    else:
        definitions[name] = f"{name} = {value!r}"


def _prepare_source(function: FunctionType) -> str:
    """Return the source of ``function``, without its docstring, patched for pscript."""
    definition = ast.parse(inspect.getsource(function)).body[0]
    if not isinstance(definition, ast.FunctionDef):
        raise TypeError(f"function must be defined by a def statement, got {function!r}")
    if ast.get_docstring(definition) is not None:
        del definition.body[0]
    # With overloading, pscript emits each + and * as a call that checks for lists.
    definition.body.insert(0, ast.parse("PSCRIPT_OVERLOAD = False").body[0])
    for node in ast.walk(definition):
        if isinstance(node, ast.For) and isinstance(node.iter, ast.Call):
            node.iter.args = [_parenthesize_conditional(bound) for bound in node.iter.args]
    return ast.unparse(definition)


def _parenthesize_conditional(bound: ast.expr) -> ast.expr:
    """Wrap a conditional loop bound in a unary plus, for which pscript emits parentheses.

    Otherwise ``range(b if a else c)`` becomes the loop condition ``i < a ? b : c``.
    """
    if isinstance(bound, ast.IfExp):
        return ast.UnaryOp(ast.UAdd(), bound)
    return bound
