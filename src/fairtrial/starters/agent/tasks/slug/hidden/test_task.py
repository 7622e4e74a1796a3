import unittest

from slug import slug  # type: ignore[import-not-found]


class Slug(unittest.TestCase):
    def test_one_hyphen_between_words(self) -> None:
        self.assertEqual(slug("Hello,  World!"), "hello-world")
        self.assertEqual(slug("(Top 10) tips"), "top-10-tips")
