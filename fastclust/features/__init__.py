"""Series of any length in, rows of one length out."""
