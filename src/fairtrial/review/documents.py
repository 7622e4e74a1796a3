"""The card that is a PDF."""

from fairtrial.errors import needs_extra
from fairtrial.review.cards import Capture
from fairtrial.review.pictures import as_png
from fairtrial.text.values import plural

_PAGE_PIXELS = 1400


def take_pdf(data: bytes, page: int) -> Capture:
    """One page drawn, and the text of them all."""
    with needs_extra("browser"):
        import pypdfium2

    try:
        with pypdfium2.PdfDocument(data) as document:
            if page > len(document):
                return Capture(problem=f"the PDF has {plural(len(document), 'page')}, so no page {page}")
            texts = [sheet.get_textpage().get_text_bounded().replace("\r\n", "\n") for sheet in document]
            drawn = document[page - 1]
            png = as_png(drawn.render(scale=_PAGE_PIXELS / max(drawn.get_size())).to_pil())
    except pypdfium2.PdfiumError as error:
        return Capture(problem=f"it cannot be read as a PDF: {error}")
    text = "\n".join(f"--- page {number} ---\n{text}" for number, text in enumerate(texts, 1))
    return Capture([png], text, {"pages": len(texts), "page_drawn": page})
