"""Fast exact K-means, clustering of variable-length series, and spoken-word recognition.

The public names are listed in ``__init__.pyi`` and load on first use. A ``lazy`` import could not
pause the collector meanwhile.
"""

import lazy_loader

from fastclust._runtime.collector import collector_paused

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = collector_paused()(_load)
__version__ = "0.1.0"
