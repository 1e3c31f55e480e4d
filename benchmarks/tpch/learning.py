"""The Star Schema Benchmark's thirteen queries, before and after a load has read a log of them."""

from benchmarks.measure import table
from benchmarks.tpch.engines import PEERS, ask, check_equal, mean_ms
from benchmarks.tpch.prepare import load, project, scratch_copy
from benchmarks.tpch.questions import STAR_SCHEMA_BENCHMARK

prepare = project


def figures(quick: bool) -> str:
    cache = project(quick).parent
    answers = {peer: ask(peer, cache)[0] for peer in PEERS}
    with scratch_copy(cache) as folder:
        answers["starlode, before"] = ask("starlode", folder)[0]
        learning = load(folder)
        answers["starlode, after"] = ask("starlode", folder)[0]
    check_equal(answers.values())
    rows = [
        [name, *(f"{own[number]['seconds'] * 1000:.1f}" for own in answers.values())]
        for number, name in enumerate(STAR_SCHEMA_BENCHMARK)
    ]
    rows.append(["geometric mean", *(f"{mean_ms(own):.1f}" for own in answers.values())])
    rows.append(["from aggregates", *(str(sum(a["hit"] for a in own) or "") for own in answers.values())])
    return f"{table(['query, ms', *answers], rows)}\n\nThe load that learnt them took {learning}."
