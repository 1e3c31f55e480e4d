"""Speed targets, each measured against its peers in one run: `python -m benchmarks.NAME`."""
