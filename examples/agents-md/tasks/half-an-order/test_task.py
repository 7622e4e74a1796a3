import json
import unittest

from shop.stock import take


class Task(unittest.TestCase):
    def assert_same(self, actual, expected):
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), expected)

    def test_task(self):
        stock = {"pen": 5, "ink": 1}
        self.assertFalse(take(stock, {"pen": 2, "ink": 2}))
        self.assert_same(stock, {"pen": 5, "ink": 1})
        self.assertFalse(take(stock, {"pad": 1}))
        self.assertTrue(take(stock, {"pen": 2, "ink": 1}))
        self.assert_same(stock, {"pen": 3, "ink": 0})
