import json
import unittest

from shop.pricing import line_total
from shop.returns import may_return


class Task(unittest.TestCase):
    def assert_same(self, actual, expected):
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), expected)

    def test_task(self):
        self.assert_same([line_total(kind, 100, 1) for kind in ("book", "food", "toy")], [105, 100, 120])
        self.assert_same([may_return("toy", 30), may_return("toy", 31), may_return("food", 1)], [True, False, False])
