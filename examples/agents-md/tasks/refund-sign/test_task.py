import json
import unittest

from shop.money import show


class Task(unittest.TestCase):
    def assert_same(self, actual, expected):
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), expected)

    def test_task(self):
        self.assert_same([show(cents) for cents in (-150, -5, 0, 1205)], ["-$1.50", "-$0.05", "$0.00", "$12.05"])
