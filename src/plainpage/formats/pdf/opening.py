"""Open a PDF in PDFium, or say why it cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager

import pypdfium2
from pypdfium2 import raw

from plainpage.concurrency.locks import fork_safe_lock
from plainpage.formats.pdf.damage import is_truncated
from plainpage.model.errors import Code, Error

_PDFIUM = fork_safe_lock()  # it is not thread-safe


@contextmanager
def opened(data: bytes) -> Iterator[pypdfium2.PdfDocument]:
    with _PDFIUM:
        document = _open(data)
        try:
            yield document
        except pypdfium2.PdfiumError:
            raise damaged(data) from None
        finally:
            document.close()


def _open(data: bytes) -> pypdfium2.PdfDocument:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as failure:
        if failure.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Error(Code.UNREADABLE_PDF, "The PDF is encrypted and needs a password.") from None
        raise damaged(data) from None
    # PDFium would rebuild what it can of a cut file, and we would pass a part off as the whole.
    if is_truncated(data):
        document.close()
        raise damaged(data)
    document.init_forms()
    return document


def damaged(data: bytes) -> Error:
    problem = "truncated: its end is missing" if is_truncated(data) else "damaged"
    return Error(Code.UNREADABLE_PDF, f"The PDF is {problem}.")
