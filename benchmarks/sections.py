"""The sections of docs/performance.md that benchmarks write. The page is also the list of benchmarks."""

import importlib
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor

from benchmarks.measure import ROOT

PAGE = ROOT / "docs" / "performance.md"
_SECTION = r"(<!-- benchmarks\.({name}) -->\n).*?(<!-- end -->)"


def names() -> list[str]:
    """The modules that the page's markers name, in its order."""
    return [match[2] for match in re.finditer(_SECTION.format(name=r"[\w.]+"), PAGE.read_text(), re.DOTALL)]


def run(name: str, *, quick: bool, timed: bool) -> str:
    """A benchmark's figures, from a process of its own, so that none inherits another's caches or memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_run, name, quick, timed).result()


def write(name: str, figures: str) -> None:
    section = re.compile(_SECTION.format(name=re.escape(name)), re.DOTALL)
    PAGE.write_text(section.sub(lambda old: f"{old[1]}\n{figures.strip()}\n\n{old[3]}", PAGE.read_text()))


def _run(name: str, quick: bool, timed: bool) -> str:
    module = importlib.import_module(f"benchmarks.{name}")
    if hasattr(module, "prepare"):
        module.prepare(quick)
    return module.figures(quick) if timed else ""
