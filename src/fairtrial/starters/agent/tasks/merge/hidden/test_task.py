import json
import unittest

from merge import merge  # type: ignore[import-not-found]


class Task(unittest.TestCase):
    def test_merge(self) -> None:
        actual = [merge([(1, 9), (2, 3)]), merge([(3, 4), (1, 3), (6, 7)])]
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), [[[1, 9]], [[1, 4], [6, 7]]])
