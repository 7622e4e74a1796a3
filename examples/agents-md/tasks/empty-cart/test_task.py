import json
import unittest

from shop.checkout import amount_due


class Task(unittest.TestCase):
    def assert_same(self, actual, expected):
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), expected)

    def test_task(self):
        self.assert_same(amount_due([]), 0)
        self.assert_same([amount_due([("food", price, 1)]) for price in (4999, 5000)], [5498, 5000])
