import unittest

from median import median  # type: ignore[import-not-found]


class Median(unittest.TestCase):
    def test_odd_and_even(self) -> None:
        self.assertEqual([median([3, 1, 2]), median([4, 1, 3, 2])], [2, 2.5])

    def test_the_argument_is_left_alone(self) -> None:
        median(values := [3.0, 1.0, 2.0])
        self.assertEqual(values, [3, 1, 2])
