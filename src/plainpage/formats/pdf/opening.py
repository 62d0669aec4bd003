"""Open a PDF in PDFium, or say why it cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager

import pypdfium2
from pypdfium2 import raw

from plainpage.concurrency.locks import fork_safe_lock
from plainpage.formats.pdf.damage import is_truncated
from plainpage.model.errors import Code, Error

MAX_PAGES = 5000
_PDFIUM = fork_safe_lock()  # neither our copy nor liteparse's is thread-safe


@contextmanager
def opened(data: bytes, max_pages: int) -> Iterator[pypdfium2.PdfDocument]:
    with _PDFIUM:
        document = _open(data, max_pages)
        try:
            yield document
        except pypdfium2.PdfiumError:
            raise damaged(data) from None
        finally:
            document.close()


def _open(data: bytes, max_pages: int) -> pypdfium2.PdfDocument:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as failure:
        if failure.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Error(Code.UNREADABLE_PDF, "The PDF is encrypted and needs a password.") from None
        raise damaged(data) from None
    # PDFium would rebuild what it can of a cut file, and we would pass a part off as the whole.
    if is_truncated(data) or len(document) > max_pages:
        document.close()
        too_long = Error(Code.RESPONSE_TOO_LARGE, f"The PDF has more than {max_pages:,} pages.")
        raise damaged(data) if is_truncated(data) else too_long
    return document


def damaged(data: bytes) -> Error:
    problem = "truncated: its end is missing" if is_truncated(data) else "damaged"
    return Error(Code.UNREADABLE_PDF, f"The PDF is {problem}.")
