"""Translates numba's errors on a user's rule into their causes."""

import re

from tidbd.engine.layout import Layout

DECLARATION_HINT = "declare it in the class's traces, arrays, scalars, matrices or defaults"
READ_ONLY_MESSAGE = "the rule writes to phi or phi_next, which are read-only; write to a copy"


def explain_compile_error(error: Exception, layout: Layout) -> str:
    """Return the cause of ``error``, and its remedy."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))  # without terminal colours
    if match := re.search(r"Unknown attribute '(\w+)' of type RuleState", text):
        return f"it reads s.{match[1]}, which does not exist: {DECLARATION_HINT}"
    if match := re.search(r"RuleState\(.*\)\.(\w+) =", text):
        return _explain_assignment(match[1], layout)
    # The last pattern is how numba fails on an in-place operator with a read-only operand.
    if re.search(r"modify readonly array|setitem\(readonly array|no attribute 'args'", text):
        return READ_ONLY_MESSAGE
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    cause = next((line for line in lines if not line.startswith("Failed in")), type(error).__name__)
    return f"{cause.rstrip('.:'):.200}. Set compiled = False to run it as plain Python"


def _explain_assignment(name: str, layout: Layout) -> str:
    if name in layout.scalar_names:
        return f"s.{name} is an array of length 1, so assign to s.{name}[0]"
    if name in layout.array_names + layout.matrix_names:
        return (
            f"it assigns to s.{name} as a whole, in NumPy style. Assign to its elements in a loop, "
            f"or to s.{name}[:], or set compiled = False"
        )
    if name in (*layout.setting_names, *dict(layout.compile_time_constants), "reward"):
        return f"it assigns to s.{name}, which is read-only"
    return f"it assigns to s.{name}, which does not exist: {DECLARATION_HINT}"
