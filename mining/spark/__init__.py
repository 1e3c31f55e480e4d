"""Mining on a Spark cluster, whose workers run the same kernels as one machine does."""
