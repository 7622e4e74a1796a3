import json
import unittest

from newest import newest  # type: ignore[import-not-found]


class Task(unittest.TestCase):
    def test_newest(self) -> None:
        actual = [newest(["1.9", "1.10"]), newest(["2.0.1", "2.0"]), newest(["9", "10.1"])]
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), ["1.10", "2.0.1", "10.1"])
