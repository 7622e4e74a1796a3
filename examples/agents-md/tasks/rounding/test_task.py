import json
import unittest

from shop.money import percent


class Task(unittest.TestCase):
    def assert_same(self, actual, expected):
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), expected)

    def test_task(self):
        self.assert_same([percent(cents, 5) for cents in (9, 10, 30, 50)], [0, 1, 2, 3])
        self.assert_same([percent(49, 1), percent(10000, 20)], [0, 2000])
