import json
import unittest

from shop.pricing import line_total


class Task(unittest.TestCase):
    def assert_same(self, actual, expected):
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), expected)

    def test_task(self):
        self.assert_same([line_total("food", 100, count) for count in (9, 10, 11)], [900, 900, 990])
