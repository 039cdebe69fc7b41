"""The motifs from which random_algorithms.py composes an op. Each is a method that adds a few statements."""
