import unittest

from shop.money import percent


class Task(unittest.TestCase):
    def test_task(self):
        self.assertEqual([percent(cents, 5) for cents in (9, 10, 30, 50)], [0, 1, 2, 3])
