"""PDFs."""

from plainpage.formats.pdf.reader import read

__all__ = ["read"]
