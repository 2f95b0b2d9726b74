"""A notebook of one cell, open in a real JupyterLab."""

import nbformat
import pytest

from tests.browser import browser_page, jupyter_server


@pytest.fixture(scope="module")
def jupyter(tmp_path_factory):
    """Its address, its token and its folder of notebooks."""
    home = tmp_path_factory.mktemp("jupyter")
    with jupyter_server(home) as (address, token):
        yield address, token, home


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        yield page


@pytest.fixture(scope="module")
def run_cell(jupyter, page):
    """Runs code in the only cell of an open notebook, and returns that cell's output."""
    address, token, home = jupyter
    kernel = {"name": "python3", "display_name": "Python 3"}
    cells = [nbformat.v4.new_code_cell()]
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, home / "test.ipynb")
    page.goto(f"{address}doc/tree/test.ipynb?token={token}")
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
    )
    page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")

    def run(code):
        page.evaluate(
            """async code => {
                jupyterapp.shell.currentWidget.content.activeCell.model.sharedModel.setSource(code);
                await jupyterapp.commands.execute("notebook:run-cell");
            }""",
            code,
        )
        output = page.locator(".jp-Cell-outputArea")
        errors = output.locator("[data-mime-type='application/vnd.jupyter.stderr']")
        assert "Traceback" not in "".join(errors.all_inner_texts())
        return output

    return run
