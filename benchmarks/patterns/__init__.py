"""Itemsets, rules and sequences against pyfim and rusket."""
