import pytest

from fastclust.cluster import at_once, restarts


@pytest.fixture(params=["at once", "in steps"])
def either_path(request, monkeypatch):
    """Small data takes the one compiled call, unless it is sent the way that large data goes."""
    if request.param == "in steps":
        monkeypatch.setattr(restarts, "fit_at_once", lambda *_: None)
    yield
    at_once._ways.cache_clear()
