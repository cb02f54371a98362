import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data sets."""
    folder = os.environ.get("FASTCLUST_TEST_DATA")
    if not folder:
        pytest.skip("set FASTCLUST_TEST_DATA to the folder of real data sets")
    return Path(folder)
