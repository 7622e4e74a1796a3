import json
import unittest

from chunks import chunks  # type: ignore[import-not-found]


class Task(unittest.TestCase):
    def test_chunks(self) -> None:
        actual = [chunks([1, 2, 3], 2), chunks([1, 2], 2), chunks([], 3)]
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), [[[1, 2], [3]], [[1, 2]], []])
