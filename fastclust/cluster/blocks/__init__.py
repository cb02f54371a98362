"""K-means over rows that are never in memory together: a Dask array, or a large mapped file."""
