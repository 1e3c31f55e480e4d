"""Run the benchmarks, and write their figures into docs/performance.md."""

import argparse
import sys
import time
import traceback

from benchmarks import sections
from benchmarks.measure import CACHE, compile_sources


def main() -> None:
    known = sections.names()
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog=f"Generated data and the peers are kept in STARLODE_BENCHMARK_CACHE, which is now {CACHE}.",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"all, unless some of: {', '.join(known)}")
    parser.add_argument("--quick", action="store_true", help="on small inputs, leaving the page as it is")
    parser.add_argument("--prepare", action="store_true", help="fill the cache, and time nothing")
    options = parser.parse_args()

    chosen = [] if options.names else known
    for wanted in options.names:
        found = [name for name in known if f"{name}.".startswith(f"{wanted}.")]
        chosen += found or parser.error(f"there is no benchmark {wanted}; there are {', '.join(known)}")

    compile_sources()
    failed = []
    for name in chosen:
        print(f"## {name}\n", flush=True)
        start = time.perf_counter()
        try:
            figures = sections.run(name, quick=options.quick, timed=not options.prepare)
        except Exception:
            traceback.print_exc()
            failed.append(name)
            continue
        print(f"{figures}\n\n{name} took {time.perf_counter() - start:.0f} s.\n", flush=True)
        if not (options.quick or options.prepare):
            sections.write(name, figures)
    if failed:
        sys.exit(f"These failed, and keep their earlier figures: {' '.join(failed)}")


if __name__ == "__main__":
    main()
