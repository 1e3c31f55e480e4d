"""pg_catalog and information_schema, made from a snapshot's star."""
