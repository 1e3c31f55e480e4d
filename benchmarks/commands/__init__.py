"""Every command, on generated data of shapes that the other benchmarks lack."""
