import subprocess
import sys

from joblib import Parallel, delayed

from shiftgauge.results.base import Reportable
from tests.report import examples


def test_a_result_renders_in_a_worker_that_only_unpickled_it():
    result = examples.ranking()
    views = str, Reportable.to_html, Reportable._repr_html_
    assert Parallel(2, backend="loky")(delayed(view)(result) for view in views) == [view(result) for view in views]


def test_importing_the_package_loads_no_renderer_and_no_library():
    code = "import sys, shiftgauge; print({'shiftgauge.report', 'rich', 'jinja2', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
