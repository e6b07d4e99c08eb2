"""Says on stderr why a run is slow to start."""

import sys
from contextlib import AbstractContextManager, nullcontext

from nbody.core.compiling import on_compiling

_NOTICE = "Compiling for this kind of run. It takes some seconds, and only the first time."


def mention_compiling(wanted: bool) -> AbstractContextManager[None]:
    if not wanted:
        return nullcontext()
    return on_compiling(lambda: print(_NOTICE, file=sys.stderr, flush=True))
