import nbformat
import pytest
from nbclient import NotebookClient


@pytest.mark.slow
def test_a_result_displays_itself_in_a_real_kernel():
    code = """
import audit
from audit.resources import get_resource_directory

sample = get_resource_directory("sample_data") / "small"
audit.evaluate(sample / "scores.csv", sample / "candidates.csv", name="<b>Tiny</b>")
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    NotebookClient(notebook, timeout=120).execute()
    display_data = notebook.cells[0].outputs[-1].data
    assert "Inconclusive" in display_data["text/plain"]
    assert (
        display_data["text/html"].startswith("<iframe")
        and "&amp;lt;b&amp;gt;Tiny" in display_data["text/html"]
    )
