"""The snapshot store: immutable Parquet files, and a manifest for each snapshot."""
