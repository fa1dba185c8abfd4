"""Simulated studies, files and servers that the tests and the benchmarks share. It imports neither."""
