"""Real pictures only: each must decode and show something, and is known by its pixels, not by its file."""

import io
import textwrap

from msgspec import Struct

from fairtrial.errors import Unusable, needs_extra
from fairtrial.text.printable import printable
from fairtrial.text.values import sha256

with needs_extra("browser"):
    from PIL import Image, ImageDraw, ImageFont

MAX_PIXELS = 80_000_000
LONGEST_SIDE = 2000
"""Model APIs refuse larger pictures."""
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP")
_VISIBLE_LEVELS, _VISIBLE_PIXELS = 8, 16
_COLUMNS, _ROWS = 120, 48


class Picture(Struct, frozen=True):
    png: bytes
    pixels: str
    """The same for the same picture, however it was encoded."""


def checked(data: bytes) -> Picture:
    """Raises Unusable for what is no picture, or a blank one."""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            as_it_is = opened.format == "PNG" and max(opened.size) <= LONGEST_SIDE
            image = _on_white(opened)
    except Image.DecompressionBombError:
        raise Unusable(f"the picture is over the limit of {MAX_PIXELS:,} pixels") from None
    except (OSError, ValueError, SyntaxError):
        raise Unusable(f"it is damaged, or none of {', '.join(_FORMATS)}") from None
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    if _is_blank(image):
        raise Unusable("the picture is blank")
    return Picture(data if as_it_is else as_png(image), f"{image.size} {sha256(image.tobytes())}")


def _on_white(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _is_blank(image: Image.Image) -> bool:
    """Whether hardly a pixel can be told from the commonest colour."""
    for band in image.split():
        counts = band.histogram()
        commonest = counts.index(max(counts))
        if sum(n for level, n in enumerate(counts) if abs(level - commonest) > _VISIBLE_LEVELS) >= _VISIBLE_PIXELS:
            return False
    return True


def as_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def terminal_picture(text: str) -> bytes:
    """The start and the end of a transcript, drawn as a terminal shows it."""
    lines = text.split("\n")
    if len(lines) > _ROWS:
        lines = [*lines[:8], f"[... {len(lines) - _ROWS + 1:,} more lines ...]", *lines[9 - _ROWS :]]
    wrap = textwrap.TextWrapper(_COLUMNS, drop_whitespace=False).wrap
    rows = [row for line in lines for row in wrap(printable(line[: 2 * _COLUMNS])) or [""]]
    try:
        font: ImageFont.FreeTypeFont | ImageFont.ImageFont = ImageFont.truetype("DejaVuSansMono.ttf", 14)
    except OSError:
        font = ImageFont.load_default(14)
    image = Image.new("L", (32 + int(font.getlength("0") * max(60, *map(len, rows))), 32 + 19 * len(rows)), 24)
    for number, row in enumerate(rows):
        ImageDraw.Draw(image).text((16, 16 + 19 * number), row, fill=235, font=font)
    return as_png(image)
