import json
import unittest

from median import median  # type: ignore[import-not-found]


class Task(unittest.TestCase):
    def test_median(self) -> None:
        actual = [median([3, 1, 2]), median(values := [4, 1, 3, 2]), values]
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), [2, 2.5, [4, 1, 3, 2]])
