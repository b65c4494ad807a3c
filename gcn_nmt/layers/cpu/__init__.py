"""Kernels that are faster than torch's on a CPU. Each is tested against the torch function."""
