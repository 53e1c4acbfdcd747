"""Hashes of code and of the values that it reads, to detect that a user has changed either."""

import contextlib
import dis
import functools
import hashlib
import inspect
import numbers
import os
import sys
import zlib
from types import CodeType, FunctionType, ModuleType, SimpleNamespace

import numpy as np


def compute_digest(*values: object) -> str:
    """Return a short hash of the ``repr`` of ``values``."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]


def compute_code_digest(*values: object) -> str:
    """Return a hash of ``values`` and of all that they refer to, independent of their addresses.

    It covers a function's bytecode and the variables that it reads, and an object's attributes and
    class. It does not descend into the classes or the globals of installed packages.
    """
    parts: list[object] = []
    visited: dict[int, object] = {}  # holds references, so that no id is reused
    stack: list[object] = [values]
    while stack:
        value = stack.pop()
        if isinstance(value, numbers.Number | np.generic | str | bytes | None):
            parts.append(value)
        elif isinstance(value, np.ndarray):
            parts.append((value.dtype, value.shape, _compute_checksum(value)))
        else:
            parts.append(_get_name(value))
            if isinstance(value, tuple) or id(value) not in visited:  # equal tuples may be shared
                visited[id(value)] = value
                stack.extend(_get_children(value))
    return compute_digest(*parts)


def _compute_checksum(array: np.ndarray) -> int:
    if array.dtype.hasobject:
        return zlib.crc32(repr(array.tolist()).encode())
    return zlib.crc32(np.asarray(array).ravel().view(np.uint8).data)


def _get_name(value: object) -> str:
    has_name = inspect.isroutine(value) or isinstance(value, type | ModuleType | np.ufunc)
    return getattr(value, "__name__", "") if has_name else type(value).__name__


def _get_children(value: object) -> list[object]:
    match value:
        case tuple() | list():
            return list(value)
        case dict():
            return [*value.keys(), *value.values()]
        case set() | frozenset():
            return sorted(value, key=repr)
        case CodeType():
            return [value.co_code, *value.co_names, *value.co_consts]
        case FunctionType():
            return [
                value.__code__,
                value.__defaults__,
                value.__kwdefaults__,
                *_get_variables(value),
            ]
        case functools.partial():
            return [value.func, value.args, value.keywords]
        case os.PathLike():
            return [os.fspath(value)]
        case SimpleNamespace():
            return [vars(value)]
        case property():
            return [value.fget]
        case type() if _is_user_module(value.__module__):
            return [_get_own_members(value), *value.__bases__]
        case type() | ModuleType():
            return []
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if hasattr(type(value), "__func__") or "__wrapped__" in getattr(value, "__dict__", ()):
        # A static method, or a wrapper such as numba's, whose own attributes are only caches.
        return [getattr(value, "__wrapped__", None)]
    if _is_standard_module(type(value).__module__):  # such as a logger, a lock or a file
        return []
    if hasattr(type(value), "to_numpy"):  # a table, whose attributes do not expose its data
        return [np.asarray(value)]
    return [type(value), object.__getstate__(value)]  # its attributes and its slots


def _get_own_members(cls: type) -> dict[str, object]:
    """Leave out metadata, and the repeats of inherited values, which a pickle does not preserve."""
    members = {}
    for name, value in sorted(vars(cls).items()):
        is_metadata = name.startswith("__") and name not in ("__init__", "__call__")
        inherited_values = (
            inspect.getattr_static(base, name, NotImplemented) for base in cls.__bases__
        )
        if not is_metadata and not any(value is inherited for inherited in inherited_values):
            members[name] = value
    return members


def _get_variables(function: FunctionType) -> list[object]:
    """Return the closure variables, globals and module attributes that ``function`` may read."""
    variables = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # the variable is not assigned yet
            variables.append(cell.cell_contents)
    if _is_user_module(function.__globals__.get("__name__", "")):
        global_names = _find_names(function.__code__, "LOAD_GLOBAL")
        variables.extend(map(function.__globals__.get, global_names))
        for module in [item for item in variables if isinstance(item, ModuleType)]:
            if _is_user_module(module.__name__):
                variables.extend(map(vars(module).get, _find_names(function.__code__, "LOAD_ATTR")))
    return variables


@functools.lru_cache(maxsize=1024)
def _find_names(code: CodeType, operation: str) -> tuple[str, ...]:
    """Return the operands of each ``operation`` in ``code`` and in the functions nested in it."""
    names = [item.argval for item in dis.get_instructions(code) if item.opname == operation]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names.extend(_find_names(constant, operation))
    return tuple(names)


def _is_standard_module(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names


def _is_user_module(name: str) -> bool:
    if name == "__main__":  # in a worker, its file is that of the pool's package
        return True
    if name.partition(".")[0] == "tidbd" or _is_standard_module(name):
        return False
    return "site-packages" not in (getattr(sys.modules.get(name), "__file__", None) or "")
