"""A read-only server that speaks PostgreSQL's protocol, for BI tools.

listener    accepts connections, and ends what runs past a limit
login       TLS and SCRAM, against `users`
protocol    one connection's messages, framed by `wire`
session     what they mean: transactions, prepared statements, portals and `settings`
dialect/    from PostgreSQL's SQL to DuckDB's
catalog/    pg_catalog and information_schema, describing the star
database    one snapshot, which runs the translated SQL
encoding    rows as messages, a batch at a time
"""
