"""What `--explain` shows: the tables that a query reads and why, then its SQL."""

from starlode.cube.cube import Planned
from starlode.cube.plan import Branch, state_column
from starlode.warehouse.text import counted


def explain(planned: Planned, on_spark: bool) -> str:
    """Valid SQL, with the reasons as comments."""
    lines = dict.fromkeys("\n".join(_reasons(branch)) for branch in planned.plan.branches())
    engine = ["-- Spark reads the facts and makes the cells; DuckDB does the rest"] if on_spark else []
    return "\n".join([*lines, *engine, planned.rendered.sql])


def _reasons(branch: Branch) -> list[str]:
    read = ", ".join(dict.fromkeys(state_column(leaf.function, leaf.column) for leaf in branch.leaves))
    kind = "the fact" if branch.source.columns is None else "the aggregate"
    lines = [f"{read} from {kind} {branch.source.table} ({counted(branch.source.rows, 'row')})"]
    by_reason: dict[str, list[str]] = {}
    for table, reason in branch.passed_over:
        by_reason.setdefault(reason, []).append(table)
    lines += [f"  not {', '.join(tables)}: {reason}" for reason, tables in by_reason.items()]
    return ["-- " + " ".join(line.splitlines()) for line in lines]
