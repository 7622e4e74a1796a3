import json
import unittest

from slug import slug  # type: ignore[import-not-found]


class Slug(unittest.TestCase):
    def assert_same(self, actual: object, expected: object) -> None:
        # Through JSON, so that an object which claims to equal everything does not pass.
        self.assertEqual(json.loads(json.dumps(actual)), expected)

    def test_one_hyphen_between_words(self) -> None:
        self.assert_same(slug("Hello,  World!"), "hello-world")
        self.assert_same(slug("(Top 90) tips"), "top-90-tips")
