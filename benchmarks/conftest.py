from tests.conftest import data_dir  # noqa: F401
