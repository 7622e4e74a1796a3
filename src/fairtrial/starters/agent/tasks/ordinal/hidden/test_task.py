import json
import unittest

from ordinal import ordinal  # type: ignore[import-not-found]


class Task(unittest.TestCase):
    def test_ordinal(self) -> None:
        actual = [ordinal(number) for number in (1, 11, 13, 22, 111, 113, 114)]
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), ["1st", "11th", "13th", "22nd", "111th", "113th", "114th"])
