"""The sections of the docs that benchmarks write. They are also the list of benchmarks."""

import importlib
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor

from benchmarks.measure import ROOT

PAGES = [ROOT / "docs" / "performance.md", ROOT / "docs" / "scale.md"]
_SECTION = r"(<!-- benchmarks\.({name}) -->\n).*?(<!-- end -->)"


def names() -> list[str]:
    """The modules that the pages' markers name, in their order."""
    text = "".join(page.read_text() for page in PAGES)
    return [match[2] for match in re.finditer(_SECTION.format(name=r"[\w.]+"), text, re.DOTALL)]


def run(name: str, *, quick: bool, timed: bool) -> str:
    """A benchmark's figures, from a process of its own, so that none inherits another's caches or memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_run, name, quick, timed).result()


def write(name: str, figures: str) -> None:
    section = re.compile(_SECTION.format(name=re.escape(name)), re.DOTALL)
    for page in PAGES:
        page.write_text(section.sub(lambda old: f"{old[1]}\n{figures.strip()}\n\n{old[3]}", page.read_text()))


def _run(name: str, quick: bool, timed: bool) -> str:
    module = importlib.import_module(f"benchmarks.{name}")
    if hasattr(module, "prepare"):
        module.prepare(quick)
    return module.figures(quick) if timed else ""
