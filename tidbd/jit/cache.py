"""numba's disk cache, changed so that a failure of the cache never fails a compilation."""

import contextlib
from collections.abc import Callable

from numba.core.base import BaseContext
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.core.dispatcher import Dispatcher


class _OptionalCache(FunctionCache):
    def load_overload(self, sig: object, target_context: BaseContext) -> object:
        try:
            result = super().load_overload(sig, target_context)
        except Exception:  # unpickling a corrupt file can raise an error of any type
            with contextlib.suppress(OSError):
                self.flush()
            return None
        # Two processes that add different signatures at once can overwrite each other's file.
        if result is not None and isinstance(sig, tuple) and result.signature.args != sig:
            return None
        return result

    def save_overload(self, sig: object, data: object) -> None:
        with contextlib.suppress(Exception):  # a full disk, or a corrupt index that is read-only
            super().save_overload(sig, data)


def enable_disk_cache(
    compiled: Dispatcher[Callable[..., object]] | CFunc, function: object
) -> None:
    """Cache the machine code of ``compiled`` under the file and name of ``function``."""
    with contextlib.suppress(RuntimeError):  # numba found no writable cache directory
        vars(compiled)["_cache"] = _OptionalCache(function)
