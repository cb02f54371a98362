"""Progress bars on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

_DELAY_SECONDS = 1.0
_LOG_INTERVAL_SECONDS = 5.0


class Progress(Protocol):
    """What long work reports to."""

    def update(self, n: int = 1) -> Any:
        """Count `n` more steps as done."""


class _Silent:
    def update(self, n: int = 1) -> None:
        pass


@contextmanager
def progress_bar(total: int | None, label: str, enabled: bool = True) -> Iterator[Progress]:
    """Give a bar of `total` steps, shown once the work has lasted a second.

    Where standard error is not a terminal, it is redrawn only every few seconds.
    """
    if not enabled or sys.stderr is None:
        yield _Silent()
        return
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else _LOG_INTERVAL_SECONDS
    with tqdm(
        total=total,
        desc=label,
        file=sys.stderr,
        leave=False,
        delay=_DELAY_SECONDS,
        mininterval=interval,
        miniters=1,
    ) as bar:
        yield bar
