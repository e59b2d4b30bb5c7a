import re
import runpy

from conftest import ROOT


def test_the_options_page_is_current():
    maker = runpy.run_path(str(ROOT / "docs/make_options.py"))
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["page"](), "Run python docs/make_options.py"


def test_links_lead_to_files():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())]
    assert links and [link for link in links if not link.exists()] == []
