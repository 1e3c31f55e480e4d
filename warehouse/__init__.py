"""The model, the snapshot store, the SQL engine, errors and results: what every other part builds on."""
