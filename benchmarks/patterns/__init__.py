"""Itemsets, rules and sequences against pyfim and rusket: `python -m benchmarks.patterns --help`."""
