import os
import signal
from pathlib import Path

import pytest


def pytest_configure():
    # A shell's background job starts out ignoring Ctrl-C, which some tests wait for.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data sets."""
    folder = os.environ.get("FASTCLUST_TEST_DATA")
    if not folder:
        pytest.skip("set FASTCLUST_TEST_DATA to the folder of real data sets")
    return Path(folder)
