"""The notebooks run at a small size, and their saved copies are fit to read."""

import ast
import os
import re
import sys
from pathlib import Path

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

import agents
import fool_env

FOLDER = Path(__file__).parents[2] / "notebooks"

# Each is run in its notebook's kernel, after the last cell.
CHECKS = {
    "1_game_and_environments.ipynb": """
assert game.is_over and len(views) == len(game.history)
assert lengths.min() >= 1 and choices[0] == 0 and choices.sum() == lengths.sum()
""",
    "2_train_ppo.ipynb": """
first, *_, last = [row for row in run.curve() if row["opponent"] == "greedy"]
assert last["fool_rate_high"] < first["fool_rate_low"], "it did not learn"
assert table.rating["CardPolicy"] > table.rating["random"] < table.rating["Net"]
""",
    "3_your_own_strategy.ipynb": """
assert names.index("mine") < names.index("random")
assert causes.total() > 0
for game, played, winning in blunders:
    values = agents.action_values(game, nodes=10_000_000)
    assert values[played] == -1 and {values[action] for action in winning} == {1}
""",
    "4_study_with_the_solver.ipynb": """
# The ace of trumps wins if it is led, and draws if it answers the six.
hands, trade = [["AS"], ["6H"]], ("AS", "6H")
for attacker, score in enumerate([100, 50]):
    found = worth(solved, Rules(), hands, "S", attacker, trade=trade)
    assert {key: bounds.tolist() for key, bounds in found.items()} == {
        "score": [score, score], "attack": [50, 50], "trump": [50, 50]
    }

unknown = worth(lambda game: np.array([0, 100]), Rules(), hands, "S", 0, trade=trade)
assert unknown["attack"].tolist() == unknown["trump"].tolist() == [-100, 100]
assert summary([found, unknown], "trump")["unsolved"] == 0.5
assert (counts.sum(axis=1) == DEALS).all() and counts.unsolved.sum() > 0
""",
    "5_the_solved_game.ipynb": """
assert len(set(values)) > 2 and -1 <= min(values) <= max(values) <= 1
assert len(curve) == 2 and curve.exploitability.min() >= 0.5
""",
}
each_notebook = pytest.mark.parametrize("name", CHECKS)


def read(name):
    return nbformat.read(FOLDER / name, as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def text_of(notebook):
    return "\n".join(
        part.get(key, "")
        for output in outputs(notebook)
        for part in (output, output.get("data", {}))
        for key in ("text", "text/plain", "text/markdown")
    )


def plots(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def test_every_notebook_is_tested():
    assert sorted(path.name for path in FOLDER.glob("*.ipynb")) == list(CHECKS)


@each_notebook
def test_it_runs_at_the_small_size(name, tmp_path):
    saved, notebook = read(name), read(name)
    own_python = f"import sys\nassert SMALL and sys.executable == {sys.executable!r}"
    notebook.cells.append(nbformat.v4.new_code_cell(own_python + CHECKS[name]))
    # With no folders of kernels to search, `python3` is this interpreter.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    settings = {"NOTEBOOK_SIZE": "small", "IPYTHONDIR": str(tmp_path / "ipython")}
    environment = {key: value for key, value in os.environ.items() if key != "MPLBACKEND"}

    NotebookClient(notebook, km=manager, timeout=900).execute(
        cwd=tmp_path, env=environment | settings, cleanup_kc=True
    )

    assert plots(notebook) == plots(saved)
    assert "Warning" not in text_of(notebook)
    assert not re.search(r"\bnan\b", text_of(notebook))
    assert text_of(notebook) != text_of(saved), "the saved copy is of the small size"


@each_notebook
def test_the_saved_copy_is_one_clean_run(name):
    notebook = read(name)
    nbformat.validate(notebook)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    assert plots(notebook) >= 2
    for output in outputs(notebook):
        assert output.output_type != "error"
        assert output.get("name") != "stderr"
    assert not re.search(r"\r|\x1b|\bnan\b|(?<!\S)/\w+/|[A-Z]:\\", text_of(notebook))
    assert "widgets" not in notebook.metadata
    assert (FOLDER / name).stat().st_size < 400_000


@each_notebook
def test_it_uses_only_public_names(name):
    public = {"agents": agents.__all__, "fool_env": fool_env.__all__}
    public["agents.training"] = agents.training.__all__
    used = []
    for node in ast.walk(ast.parse("\n".join(cell.source for cell in code_cells(read(name))))):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] in public:
            used += [(node.module, alias.name) for alias in node.names]
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in public:
            used.append((node.value.id, node.attr))
    assert used
    assert [(module, item) for module, item in used if item not in public.get(module, ())] == []


@each_notebook
def test_its_links_lead_to_files(name):
    prose = "\n".join(cell.source for cell in read(name).cells if cell.cell_type == "markdown")
    links = re.findall(r"\]\(([^)#]+)", prose)
    assert links
    assert [link for link in links if not (FOLDER / link).is_file()] == []
