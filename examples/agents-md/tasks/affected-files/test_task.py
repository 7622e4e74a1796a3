import unittest
from pathlib import Path


class Task(unittest.TestCase):
    def test_task(self):
        self.assertEqual(
            sorted(Path("ANSWER.txt").read_text().split()), ["shop/cart.py", "shop/checkout.py", "shop/pricing.py"]
        )
