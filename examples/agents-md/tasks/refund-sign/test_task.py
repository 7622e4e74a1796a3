import unittest

from shop.money import show


class Task(unittest.TestCase):
    def test_task(self):
        self.assertEqual([show(cents) for cents in (-150, -5, 0, 1205)], ["-$1.50", "-$0.05", "$0.00", "$12.05"])
