"""The product's own docs, and the passages of them that bear on some failures."""

import math
import re
from collections import Counter
from pathlib import Path

from fairtrial.errors import BadInput
from fairtrial.text.files import read_text

SUFFIXES = (".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc", ".html", ".yaml", ".yml", ".json")
MAX_DOCS = 32 << 20
SHOWN = 60_000
"""Characters of docs in one prompt."""
_PASSAGE = re.compile(r"(?s).{1,2000}\Z|.{500,2000}\n\n|.{1,2000}\s|.{1,2000}")
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]{3,}")


class Docs:
    def __init__(self, place: Path) -> None:
        """Hidden files are left out, and so are links that lead out of the folder. Raises BadInput."""
        root = place.resolve() if place.is_dir() else place.resolve().parent
        found = sorted(root.rglob("*")) if place.is_dir() else [place.resolve()]
        paths = [path for path in found if _is_page(path, root)]
        if not paths:
            raise BadInput(f"--docs: {place} holds no page. Pages end in {', '.join(SUFFIXES)}.")
        if sum(path.stat().st_size for path in paths) > MAX_DOCS:
            raise BadInput(f"--docs: {place} is over the limit of {MAX_DOCS >> 20} MiB. Name a folder inside it.")
        pages = {str(path.relative_to(root)): read_text(path).replace("\r\n", "\n") for path in paths}
        self.passages = [(name, text) for name, page in pages.items() for text in _PASSAGE.findall(page)]
        self._words = [_words(f"{name} {text}") for name, text in self.passages]
        self._spread = Counter(word for words in self._words for word in words)

    def about(self, text: str) -> tuple[dict[str, str], bool]:
        """By page, the passages that share the rarest words with the text; and whether that is all of the docs."""
        wanted, count = _words(text), len(self.passages)
        scores = [sum(math.log(1 + count / self._spread[word]) for word in words & wanted) for words in self._words]
        chosen, room = [], SHOWN
        for index in sorted(range(count), key=lambda index: -scores[index]):
            if (room := room - len(self.passages[index][1])) < 0:
                break
            chosen.append(index)
        pages: dict[str, str] = {}
        for index in sorted(chosen):
            name, passage = self.passages[index]
            pages[name] = (
                pages.get(name, "") + ("\n[...]\n" if name in pages and index - 1 not in chosen else "") + passage
            )
        return pages, len(chosen) == count


def _is_page(path: Path, root: Path) -> bool:
    hidden = any(part.startswith(".") or part == "node_modules" for part in path.relative_to(root).parts)
    return path.suffix.lower() in SUFFIXES and not hidden and path.is_file() and path.resolve().is_relative_to(root)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
