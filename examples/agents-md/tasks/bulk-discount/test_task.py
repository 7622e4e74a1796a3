import unittest

from shop.pricing import line_total


class Task(unittest.TestCase):
    def test_task(self):
        self.assertEqual([line_total("food", 100, count) for count in (9, 10, 11)], [900, 900, 990])
