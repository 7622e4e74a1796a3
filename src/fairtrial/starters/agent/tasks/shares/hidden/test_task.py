import json
import unittest

from shares import shares  # type: ignore[import-not-found]


class Task(unittest.TestCase):
    def test_shares(self) -> None:
        actual = [shares(100, 3), shares(2, 3), shares(6, 2)]
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), [[34, 33, 33], [1, 1, 0], [3, 3]])
