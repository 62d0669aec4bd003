"""Wherever a file is damaged, no word goes missing in silence."""

import random

import pytest
from reportlab.lib.pdfencrypt import StandardEncryption

import plainpage
from tests.formats.test_pdf_layout import LEFT, drawn, write

HARMS = {
    "zeroed": lambda size, rng: bytes(size),
    "erased": lambda size, rng: b"\xff" * size,
    "overwritten": lambda size, rng: rng.randbytes(size),
    "cut out": lambda size, rng: b"",
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("kind", ["plain", "flate", "base85", "encrypted"])
def test_damage_is_an_error_or_a_warning(kind, harm, monkeypatch):
    monkeypatch.setattr("reportlab.rl_config.useA85", kind == "base85")
    pages = [
        lambda canvas, n=n: write(canvas, [f"{line} {n}" for line in LEFT * 3]) for n in range(3)
    ]
    lock = StandardEncryption("", "owner", strength=128) if kind == "encrypted" else None
    data = drawn(*pages, pageCompression=kind != "plain", encrypt=lock, invariant=True)
    whole, rng = plainpage.convert(data), random.Random(1)
    assert whole.warnings == []
    for at in range(20, len(data) - 100, 71):
        size = rng.choice([24, 64, 200])
        try:
            page = plainpage.convert(data[:at] + HARMS[harm](size, rng) + data[at + size :])
        except plainpage.Error as error:
            assert error.code == "UNREADABLE_PDF"
        else:
            codes = [warning.code for warning in page.warnings]
            assert page.text.endswith(whole.text) or "PDF_DAMAGED" in codes, (at, size)
