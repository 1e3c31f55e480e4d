"""The cube within SQL: `MEASURE(m)`, and plain aggregation answered from aggregates.

A SELECT whose FROM is a fact's rows (`rows`) has that FROM replaced by a table of the cube's `cells`:
at its own grain if it has `measures`, and else at a finer one that it `merges`.
"""
