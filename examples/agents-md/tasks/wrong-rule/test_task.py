import unittest

from shop.pricing import line_total
from shop.returns import may_return


class Task(unittest.TestCase):
    def test_task(self):
        self.assertEqual([line_total(kind, 100, 1) for kind in ("book", "food", "toy")], [105, 100, 120])
        self.assertEqual([may_return("toy", 30), may_return("toy", 31), may_return("food", 1)], [True, False, False])
