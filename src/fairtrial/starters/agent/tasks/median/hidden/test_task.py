import json
import unittest

from median import median  # type: ignore[import-not-found]


class Median(unittest.TestCase):
    def assert_same(self, actual: object, expected: object) -> None:
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), expected)

    def test_odd_and_even(self) -> None:
        self.assert_same([median([3, 1, 2]), median([4, 1, 3, 2])], [2, 2.5])

    def test_the_argument_is_left_alone(self) -> None:
        median(values := [3.0, 1.0, 2.0])
        self.assert_same(values, [3, 1, 2])
