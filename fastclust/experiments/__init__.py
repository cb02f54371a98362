"""The study and the benchmarks, as functions that return plain records."""
