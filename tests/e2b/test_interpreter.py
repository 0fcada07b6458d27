"""The code interpreter. Its template takes minutes to make."""

import base64
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from support.e2b import with_sdk

pytestmark = pytest.mark.slow
STOCK = ["code-interpreter-v1"]
CHART = """
import matplotlib.pyplot as plt
plt.bar(["a", "b"], [3, 4])
plt.ylabel("Time (s)")
plt.title("Two")
plt.show()
"""


@with_sdk
def test_run_code(e2b, outside):
    from e2b_code_interpreter import Sandbox

    box = Sandbox.create(envs={"A": "lasting"}, timeout=3600)
    ran = box.run_code("import os, sys; x = 41; print('out'); print('err', file=sys.stderr); x + 1")
    assert (ran.text, ran.logs.stdout, ran.logs.stderr, ran.execution_count) == (
        "42",
        ["out\n"],
        ["err\n"],
        1,
    )
    error = box.run_code("1 / 0").error
    assert (error.name, error.value) == (
        "ZeroDivisionError",
        "division by zero",
    ) and "1 / 0" in error.traceback
    variables = "os.environ['A'] + ' ' + os.environ.get('B', 'unset')"
    assert box.run_code(variables, envs={"B": "passing"}).text == "lasting passing"
    assert box.run_code(variables).text == "lasting unset"

    (picture,) = box.run_code(CHART).results
    assert base64.b64decode(picture.png).startswith(b"\x89PNG")
    chart = picture.chart
    assert (chart.title, chart.y_unit) == ("Two", "s")
    assert [(bar.label, bar.value) for bar in chart.elements] == [("a", 3), ("b", 4)]
    assert box.run_code("import pandas; pandas.DataFrame({'n': [1, 2]})").results[0].data == {"n": [1, 2]}

    with pytest.raises(e2b.TimeoutException):
        box.run_code("import time; time.sleep(1000)", timeout=3)
    box.pause()
    (child,) = box.connect(timeout=3600).fork(timeout=3600)
    assert child.run_code("x += 1; x").text == "42" and box.run_code("x").text == "41"

    with pytest.raises(e2b.SandboxException, match="no Jupyter kernel for java"):
        box.run_code("1", language="java")
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(f"https://{box.get_host(49999)}/execute", b'{"code": "x = 0"}')
    draw = "__import__('numpy').random.random()"
    assert box.run_code(draw).text != Sandbox.create().run_code(draw).text


@with_sdk
def test_contexts(e2b, outside):
    from e2b_code_interpreter import Sandbox

    box = Sandbox.create(timeout=3600)
    context = box.create_code_context(cwd="/tmp", request_timeout=300)
    assert box.run_code("import os; y = os.getcwd(); y", context=context).text == "/tmp"
    assert box.run_code("y").error.name == "NameError" and len(box.list_code_contexts()) == 2
    box.restart_code_context(context)
    assert box.run_code("y", context=context).error.name == "NameError"
    assert box.run_code("import os; os._exit(1)", context=context).error.name == "DeadKernelError"
    assert box.run_code("2", context=context).text == "2"
    box.remove_code_context(context)
    with pytest.raises(e2b.NotFoundException):
        box.run_code("1", context=context)


def test_javascript(sdk):
    assert sdk.node(Path(__file__).with_name("interpreter.mjs")) == "done\n"
