"""Speed targets, each measured against its peers in one run. `python -m benchmarks` runs them all.

A benchmark is a module with a function `figures(quick: bool) -> str`, which returns Markdown, and a pair of
markers in docs/performance.md. With `quick` it works on inputs small enough to take seconds. It may also have
a function `prepare(quick: bool)`, which fills the cache and times nothing.
"""
