import sys

from tests.support.script import Say, bash, call

PRICES = "def total(prices):\n    return sum(prices[1:])\n"
TEST = """\
import unittest
from shop.prices import total

class TotalTest(unittest.TestCase):
    def test_adds_every_price(self):
        self.assertEqual(total([1, 2, 3]), 6)
"""


def test_the_agent_fixes_a_failing_test(project, model, api):
    project.write("shop/prices.py", PRICES)
    project.write("test_prices.py", TEST)
    run_tests = f"{sys.executable} -B -m unittest"
    model.script(
        Say("I will look first.", [bash(run_tests), call("grep_search", query="def total")]),
        call("read_file", path="shop/prices.py"),
        call("str_replace", path="shop/prices.py", oldStr="prices[1:]", newStr="prices"),
        bash(run_tests),
        "total() skipped the first price. The test passes now.",
    )

    run = project.chat("--trust-tools", "write,shell", "Fix the failing test.")

    failing, found, read, edited, passing = model.last.results
    assert "5 != 6" in failing
    assert found == "shop/prices.py:1:def total(prices):"
    assert "2\t    return sum(prices[1:])" in read
    assert edited == "Edited shop/prices.py at line 2."
    assert passing.endswith("OK\n")
    assert project.read("shop/prices.py") == PRICES.replace("[1:]", "")
    assert run.returncode == 0
    assert run.stdout == "total() skipped the first price. The test passes now.\n"
    assert "I will look first." in run.stderr
    assert len(model.requests[0].raw) <= 10_000
