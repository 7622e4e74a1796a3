import unittest

from shop.checkout import amount_due


class Task(unittest.TestCase):
    def test_task(self):
        self.assertEqual(amount_due([]), 0)
        self.assertEqual([amount_due([("food", price, 1)]) for price in (4999, 5000)], [5498, 5000])
