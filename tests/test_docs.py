import re
import runpy
import shutil

from conftest import ITERATION, ROOT, finished, script, train_flags

from mjx_loco.run.metrics import read_metrics


def test_the_options_page_is_current():
    maker = runpy.run_path(str(ROOT / "docs/make_options.py"))
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["page"](), "Run python docs/make_options.py"


def test_links_lead_to_files():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())]
    assert links and [link for link in links if not link.exists()] == []


def test_the_examples_of_extending_train_and_export(tmp_path):
    for name in ("mjx_loco", "configs", "robots"):
        shutil.copytree(ROOT / name, tmp_path / name)
    page = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    examples = re.findall(r"(?s)In `(\S+)`:\n\n```python\n(.*?)```", page)
    assert len(examples) == 3
    for file, code in examples:
        with (tmp_path / file).open("a", encoding="utf-8") as source:
            source.write("\n\n" + code)
    flags = [*re.search(r"python train.py (.*)", page)[1].split(), *train_flags("run", total_steps=ITERATION)]
    (tmp_path / "use.py").write_text(
        f"from mjx_loco import api, cli\nassert cli.train({flags}) == 0\n"
        "api.load_policy('run')\nassert api.load_policy(robot='go1').config.rewards.weight.splay == 0\n"
    )
    finished(script(tmp_path / "use.py", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)}))
    (row,) = read_metrics(tmp_path / "run/metrics.jsonl")
    assert row["reward/splay"] < 0 and "level/ridges" in row and row["ppo/estimator_loss"] > 0
