"""What ``import tidbd`` loads, in a new interpreter."""

from subprocesses import run_python

DEFERRED_PACKAGES = {
    *("matplotlib", "pandas", "gymnasium", "scipy.sparse"),
    *("IPython", "ipywidgets", "pscript", "sphinx", "tidbd.book"),
    *("tqdm", "loky"),
}


def test_import_loads_no_plotting_notebook_progress_or_process_pool_package():
    modules = set(run_python("import sys, tidbd; print(*sys.modules)").split())
    assert "tidbd" in modules
    assert not modules & DEFERRED_PACKAGES


def test_public_modules_are_attributes_of_package():
    code = """
import tidbd
print(tidbd.closed_forms.__name__, tidbd.rules.__name__)
print(tidbd.contract.__name__, tidbd.plot.__name__)
"""
    expected = ["tidbd.closed_forms", "tidbd.rules", "tidbd.contract", "tidbd.plot"]
    assert run_python(code).split() == expected


def test_nexting_on_array_needs_no_optional_package():
    code = """
import sys
sys.modules.update(dict.fromkeys(["pandas", "gymnasium", "matplotlib"]))
import tidbd
assert "scipy.sparse" not in sys.modules
print(tidbd.nexting([[0, t, t // 5] for t in range(10)], 0, 1, time=1, trial=2).scored)
"""
    assert run_python(code) == "8"
