"""What every stage stands on: compilation, vectors, threads, files and progress."""
