"""Progress bars on standard error."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

lazy from tqdm import tqdm

_DELAY_SECONDS = 1.0
_LOG_INTERVAL_SECONDS = 5.0


class Progress(Protocol):
    """What long work reports to."""

    def update(self, n: int = 1) -> Any:
        """Count `n` more steps as done."""


class _Silent:
    def update(self, n: int = 1) -> None:
        pass


_NO_BAR = nullcontext(_Silent())


def progress_bar(
    total: int | None, label: str, enabled: bool = True
) -> AbstractContextManager[Progress]:
    """Give a bar of `total` steps, shown once the work has lasted a second.

    Where standard error is not a terminal, it is redrawn only every few seconds.
    """
    if not enabled or sys.stderr is None:
        return _NO_BAR
    return tqdm(
        total=total,
        desc=label,
        file=sys.stderr,
        leave=False,
        delay=_DELAY_SECONDS,
        mininterval=0.1 if sys.stderr.isatty() else _LOG_INTERVAL_SECONDS,
        miniters=1,
    )
