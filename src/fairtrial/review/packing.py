"""Puts a project's text into a prompt, for reviewers that cannot open its files, and says what is left out."""

import re
from collections.abc import Collection

from msgspec import Struct

from fairtrial.review.bench import Bench
from fairtrial.review.snapshot import UTF16_MARKS
from fairtrial.text.fence import fence
from fairtrial.text.masking import Masker

_GENERATED = re.compile(r"(\.lock|-lock\.(json|yaml)|\.min\.(js|css)|\.map|\.svg|\.[ct]sv|\.jsonl)$")
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{40,}=*|^[A-Za-z0-9+/]+=+$")
_NO_ROOM = "no room within `pack_limit`"


class Pack(Struct, frozen=True):
    texts: dict[str, str]
    fenced: str
    left_out: dict[str, str]

    @property
    def unfitted(self) -> list[str]:
        return [name for name, why in self.left_out.items() if why == _NO_ROOM]

    @property
    def unfitted_work(self) -> list[str]:
        """Tables, lock files and the like are often huge, and nobody reviews them line by line."""
        return [name for name in self.unfitted if not _GENERATED.search(name)]


def pack(bench: Bench, first: Collection[str]) -> Pack:
    """The files named `first` go in before all others, then the small before the large, and data last."""
    files, room = bench.snapshot.files, bench.settings.spec.pack_limit
    texts, blocks, left_out = {}, {}, {}
    for name in sorted(files, key=lambda name: (name not in first, bool(_GENERATED.search(name)), files[name].size)):
        if files[name].lines is None:
            left_out[name] = "not text"
            continue
        left_out[name] = _NO_ROOM
        # A character takes at most four bytes.
        if files[name].size > 4 * room or room < 100:
            continue
        data = (bench.frozen / name).read_bytes()
        text = data.decode("utf-16" if data.startswith(UTF16_MARKS) else "utf-8-sig", errors="replace")
        lines = enumerate(_masked_lines(text, bench.site.masker), 1)
        block = fence(f"file {name}", "\n".join(f"{number}| {line}" for number, line in lines))
        if len(block) <= room:
            texts[name], blocks[name], room = text, block, room - len(block)
            del left_out[name]
    return Pack(texts, "\n\n".join(block for _, block in sorted(blocks.items())), left_out)


def _masked_lines(text: str, masker: Masker) -> list[str]:
    """Line by line, so that the numbers stay right and no code can hide between the two ends of a made-up key."""
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    if not masker.suspects(text.encode(errors="replace")):
        return lines
    lines = [masker.text(line, None) for line in lines]
    return [_KEY_LINE.sub("[masked:private-key]", line) for line in lines] if "PRIVATE KEY-----" in text else lines
