"""From a matrix to centres. Nothing here knows of series."""
