import re
import runpy

from conftest import ITERATION, ROOT, finished, script, train_flags

from mjx_loco.run.metrics import read_metrics


def test_the_options_page_is_current():
    maker = runpy.run_path(str(ROOT / "docs/make_options.py"))
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["page"](), "Run python docs/make_options.py"


def test_links_lead_to_files():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())]
    assert links and [link for link in links if not link.exists()] == []


def test_the_code_on_the_page_about_extending_is_that_of_the_examples():
    examples = "".join((ROOT / f"examples/{name}.py").read_text() for name in ("own_parts", "walk"))
    lines = "".join(re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/extending.md").read_text())).splitlines()
    assert len(lines) > 20 and [line for line in lines if line.strip() not in examples] == []


def test_the_tutorial_runs(tmp_path):
    """As written, but with a tiny budget."""
    page = (ROOT / "docs/tutorial.md").read_text()
    (tmp_path / "quiet.py").write_text(re.search(r"(?s)```python\n(.*?)```", page)[1])
    commands = re.findall(r"(?m)^python (\S+) ([^#\n]*)", page)
    for name, flags in commands:
        small = train_flags("", total_steps=ITERATION)[1:] if name == "train.py" else []
        small += ["--trials=1"] * bool(re.search("--compare|--scorecard", flags)) + ["--size=320x180"] * (
            "--gait" in flags
        )
        finished(script(name, *flags.split(), *small, cwd=tmp_path))
    assert len(commands) >= 5 and (tmp_path / "quiet.onnx").exists()
    assert read_metrics(tmp_path / "runs/quiet/metrics.jsonl")[0]["reward/stamping"] < 0
    assert "rewards.weight.stamping" in (tmp_path / "eval_out/comparison.html").read_text()
