import json
import unittest

from slug import slug  # type: ignore[import-not-found]


class Task(unittest.TestCase):
    def test_slug(self) -> None:
        actual = [slug("Hello,  World!"), slug("(Top 90) tips")]
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), ["hello-world", "top-90-tips"])
