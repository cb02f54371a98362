"""``python -m fastclust``."""

import sys

from fastclust.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
