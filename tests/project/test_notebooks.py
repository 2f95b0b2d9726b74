"""The notebooks run at a small size, and their saved copies are fit to read."""

import ast
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

import agents
import fool_env
from fool_env.players.names import name_of
from tests.browser import browser_page, jupyter_server

FOLDER = Path(__file__).parents[2] / "notebooks"

# Each follows the cell that is tagged "parameters".
SMALL = {
    "1_game_and_environments.ipynb": "GAMES = 300",
    "2_train_ppo.ipynb": "STEPS, EVALUATIONS, GAMES = 60_000, 2, 200",
    "3_your_own_strategy.ipynb": "DEALS = 20",
    "4_study_with_the_solver.ipynb": "POSITIONS, DEALS, NODES = 30, 15, 20_000",
    "5_the_solved_game.ipynb": "OPENINGS, STEPS, EVALUATIONS, DEALS, GAMES = 6, 2000, 1, 1, 10",
}
# Each is run in its notebook's kernel, after the last cell.
CHECKS = {
    "1_game_and_environments.ipynb": """
assert game.is_over and len(views) == len(game.history)
assert returns.mean(axis=0).argmax() == 0
""",
    "2_train_ppo.ipynb": """
first, *_, last = [row for row in run.curve() if row["opponent"] == "greedy"]
assert last["fool_rate_high"] < first["fool_rate_low"], "it did not learn"
rating = {row["entrant"]: row["rating"] for row in result.standings()}
assert rating["card-net"] > rating["random"] < rating["Deeper"]
""",
    "3_your_own_strategy.ipynb": """
names = [row["entrant"] for row in ranking.standings()]
assert names.index("Mine") < names.index("random")
assert mistake.game.action_name(best.act(mistake.game.view(mistake.game.current_player))) == (
    mistake.action
)
""",
    "4_study_with_the_solver.ipynb": """
# The ace of trumps wins if it is led, and draws if it answers the six. So does the six.
for attacker, hands in enumerate([[["AS"], ["6H"]], [["6H"], ["AS"]]]):
    games = [Game.from_position(Rules(), hands, "S", attacker)] * 2
    for judge in (best_play, heuristic_play):
        assert worth(games, judge).tolist() == [50, 50, 0, 0] * 2

unknown = worth(games, lambda games: pd.Series([np.nan] * len(games)))
assert unknown.tolist() == [-100, 100, 0, 100] * 2
assert (counts >= 0).all(axis=None) and counts.unsolved.sum() > 0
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


@pytest.mark.slow
@each_notebook
def test_it_runs_at_the_small_size(name, tmp_path):
    saved, notebook = read(name), read(name)
    own_python = f"import sys\nassert sys.executable == {sys.executable!r}"
    (sizes,) = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]
    sizes.source += f"\n{SMALL[name]}"
    notebook.cells.append(nbformat.v4.new_code_cell(own_python + CHECKS[name]))
    # With no folders of kernels to search, `python3` is this interpreter.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    settings = {"IPYTHONDIR": str(tmp_path / "ipython")}
    environment = {key: value for key, value in os.environ.items() if key != "MPLBACKEND"}

    NotebookClient(notebook, km=manager, timeout=900).execute(
        cwd=tmp_path, env=environment | settings, cleanup_kc=True
    )

    assert plots(notebook) == plots(saved)
    assert "Warning" not in text_of(notebook)
    assert not re.search(r"\bnan\b", text_of(notebook), re.IGNORECASE)
    assert text_of(notebook) != text_of(saved), "the saved copy is of the small size"


@each_notebook
def test_the_saved_copy_is_one_clean_run(name):
    notebook = read(name)
    nbformat.validate(notebook)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    assert plots(notebook) >= 1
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


def revise_strategy(old, new, monkeypatch):
    """The variables of notebook 3 once it has chosen a variant, after a reader's edit."""
    monkeypatch.setattr("agents.arena.Comparison.plot", lambda self: None)
    sources = [cell.source for cell in code_cells(read("3_your_own_strategy.ipynb"))]
    wanted = ("import agents", "class Mine", "variants =", "best =")
    script = "\n".join(source for source in sources if any(part in source for part in wanted))
    assert old in script
    names = {"__name__": __name__, "DEALS": 150}
    exec(script.replace(old, new), names)
    return names


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "is_revised"),
    [
        ("mine = Mine()", "mine = Mine()", True),
        ("mine = Mine()", "mine = Mine(keep_trumps=False)", False),
        ("keep_trumps: bool = True", "many: int = 8\n    keep_trumps: bool = False", False),
    ],
)
def test_the_strategy_is_revised_only_for_the_better_after_an_edit(
    old, new, is_revised, monkeypatch
):
    names = revise_strategy(old, new, monkeypatch)
    assert len(names["variants"]) == 3
    assert names["mine"] not in names["variants"]
    assert names["best"] == names["Mine"](keep_trumps=False)
    assert (names["best"] is not names["mine"]) == is_revised
    assert name_of(names["best"]) == ("Mine(keep_trumps=False)" if is_revised else "Mine")


def test_the_strategy_may_be_a_plain_class_with_only_act(monkeypatch):
    plain = "class Plain:\n    def act(self, view): return view.legal_actions()[0]\nmine = Plain()"
    names = revise_strategy("mine = Mine()", plain, monkeypatch)
    assert type(names["best"]) is names["Plain"]


@pytest.mark.slow
def test_training_goes_on_after_the_tip_about_seeds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("agents.arena.Comparison.plot", lambda self: None)
    script = "\n".join(cell.source for cell in code_cells(read("2_train_ppo.ipynb")))
    tiny = 'NETWORK, STEPS, EVALUATIONS, GAMES = "card-scorer", 1000, 1, 8\nsettings = {'
    script = script.replace("settings = {", tiny).replace("=NETWORK,", "=NETWORK, seeds=2,")
    names = {"__name__": __name__}
    exec(script, names)

    assert len(names["run"]) == 2
    entrants = {row["entrant"] for row in names["result"].standings()}
    assert {"card-scorer", "Deeper"} <= entrants


def links_of(name):
    prose = "\n".join(cell.source for cell in read(name).cells if cell.cell_type == "markdown")
    return re.findall(r"\[([^]]+)\]\(([^)#]+)", prose)


@each_notebook
def test_its_links_lead_to_files(name):
    assert links_of(name)
    assert [link for _, link in links_of(name) if not (FOLDER / link).is_file()] == []


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A page with JupyterLab, started as `make notebooks` does. It trusts no notebook yet."""
    home = tmp_path_factory.mktemp("clone")
    for folder in ("notebooks", "docs"):
        shutil.copytree(FOLDER.parent / folder, home / folder)
    arguments = re.search(r"jupyter lab(.*)", (FOLDER.parent / "Makefile").read_text())[1]
    with jupyter_server(home, *shlex.split(arguments)) as (address, token), browser_page() as page:
        page.goto(f"{address}?token={token}")
        yield page


def open_in(lab, name):
    lab.locator(".jp-DirListing-item", has_text=name).dblclick()


@pytest.mark.browser
def test_links_to_the_docs_open_in_jupyterlab(lab):
    name = "1_game_and_environments.ipynb"
    for words, link in links_of(name)[:2]:
        open_in(lab, name)
        lab.locator(".jp-MarkdownCell").get_by_role("link", name=words, exact=True).click()
        title = (FOLDER / link).read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
        lab.locator(".jp-MarkdownViewer h1", has_text=title).wait_for()


@pytest.mark.browser
def test_a_table_shows_untrusted_in_the_light_and_the_dark_theme(lab):
    open_in(lab, "3_your_own_strategy.ipynb")
    lab.wait_for_function("jupyterapp.shell.currentWidget?.content.widgets?.length > 7")
    lab.evaluate("jupyterapp.shell.currentWidget.content.scrollToItem(6)")
    assert not lab.evaluate("jupyterapp.shell.currentWidget.content.widgets[6].model.trusted")
    cell = lab.locator(".jp-OutputArea td[style*='background-color']").first
    for theme, is_dark in [("JupyterLab Light", False), ("JupyterLab Dark", True)]:
        lab.evaluate(
            "to => jupyterapp.commands.execute('apputils:change-theme', to)", {"theme": theme}
        )
        lab.locator(f"body[data-jp-theme-name='{theme}']").wait_for(state="attached")
        cell.wait_for()
        ink, tint = (
            [float(number) for number in re.findall(r"[\d.]+", colour)]
            for colour in cell.evaluate(
                "cell => [getComputedStyle(cell).color, getComputedStyle(cell).backgroundColor]"
            )
        )
        assert (min(ink[:3]) > 200) == is_dark
        assert 0 < tint[3] <= 0.6
