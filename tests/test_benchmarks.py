"""The page of figures and the benchmarks that write it."""

from benchmarks import sections
from benchmarks.measure import ROOT


def test_each_benchmark_has_one_section_and_each_section_a_benchmark():
    folder = ROOT / "benchmarks"
    modules = [
        ".".join(path.relative_to(folder).with_suffix("").parts).removesuffix(".__init__")
        for path in folder.rglob("*.py")
        if "\ndef figures(" in path.read_text(encoding="utf-8")
    ]
    assert sorted(sections.names()) == sorted(modules)


def test_new_figures_replace_their_own_section_alone(tmp_path, monkeypatch):
    page = "<!-- benchmarks.load -->\n{}<!-- end -->\nProse.\n"
    page += "<!-- benchmarks.load_scale -->\n2 s\n<!-- end -->\n"
    monkeypatch.setattr(sections, "PAGES", [path := tmp_path / "page.md"])
    path.write_text(page.format(""))
    for figures in ("1 s", r"\1 s"):
        sections.write("load", figures)
        assert path.read_text() == page.format(f"\n{figures}\n\n")
