import nbformat
from conftest import ITERATION, ROOT, TINY
from nbclient import NotebookClient

from mjx_loco.run.metrics import read_metrics


def test_the_notebook_runs_and_resumes(tmp_path):
    def execute(iterations, cells):
        notebook = nbformat.read(ROOT / "notebooks/train.ipynb", as_version=4)
        options = TINY | {"total_steps": iterations * ITERATION}
        notebook.cells[1].source += f"\nOPTIONS, GAIT, TERRAIN, TRIALS = {options}, 'trot', 'flat', 1"
        notebook.cells = notebook.cells[:cells]
        NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
        return str([cell.get("outputs") for cell in notebook.cells])

    execute(1, cells=8)
    shown = execute(2, cells=None)
    assert "resuming at" in shown and "Highest stairs up" in shown and shown.count("<video") == 2
    assert shown.count("image/png") == 2
    assert len(read_metrics(tmp_path / "runs/go1/metrics.jsonl")) == 2
    assert (tmp_path / "runs/go1/policy.onnx").exists()
