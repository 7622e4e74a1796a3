import unittest

from shop.stock import take


class Task(unittest.TestCase):
    def test_task(self):
        stock = {"pen": 5, "ink": 1}
        self.assertFalse(take(stock, {"pen": 2, "ink": 2}))
        self.assertEqual(stock, {"pen": 5, "ink": 1})
        self.assertTrue(take(stock, {"pen": 2, "ink": 1}))
        self.assertEqual(stock, {"pen": 3, "ink": 0})
