"""Dynamic time warping: distances, paths, barycentres and K-means under them."""
