"""How many of WCXB's pages would open the browser under render=auto, and which."""

import argparse
from pathlib import Path

import plainpage
from benchmarks import corpora

_SCRIPT = "<script src=app.js></script>"


def opens_browser(html: str, url: str) -> bool:
    page = plainpage.convert(html, url or None)
    return page._document.is_shell or page._document.has_placeholder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    pages = corpora.load_wcxb(parser.parse_args().corpora / "wcxb")
    as_saved = with_script = 0
    for page in pages:
        # Many pages were saved without their scripts, and such a page never opens the browser.
        if opens_browser(page.html + _SCRIPT, page.url):
            with_script += 1
            as_saved += opens_browser(page.html, page.url)
            print(page.name, page.url)
    for count, what in ((as_saved, "as saved"), (with_script, "if each is given a script")):
        print(
            f"{count} of {len(pages):,} pages ({count / len(pages):.1%}) open the browser {what}."
        )


if __name__ == "__main__":
    main()
