import json
import unittest

from shorten import shorten  # type: ignore[import-not-found]


class Task(unittest.TestCase):
    def test_shorten(self) -> None:
        actual = [shorten("abcdef", 4), shorten("abcd", 4), shorten("ab", 1)]
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), ["abc~", "abcd", "~"])
