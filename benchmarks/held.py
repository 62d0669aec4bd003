"""How many honest changes a refresh holds back: python -m benchmarks.held CORPORA

Each version of detekt's manual in turn is served at one address, and a folder follows it.
"""

import shutil
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

import plainpage
from benchmarks.servers import serve_folder

# The folder of 2.0.0-alpha.6 has under half of its pages, so it is no version of the manual.
VERSIONS = ("1.21.0", "1.22.0", "1.23.0", "1.23.8", "2.0.0-alpha.0", "2.0.0-alpha.5", "next")


def publish(manuals: Path, version: str, site: Path) -> None:
    """As a site that has only this version would. Each page becomes a folder's index."""
    shutil.rmtree(site / "manual", ignore_errors=True)
    for file in (manuals / version).rglob("*.html"):
        path = file.relative_to(manuals / version).with_suffix("")
        page = site / "manual" / (path.parent if path.name == "index" else path) / "index.html"
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_text(file.read_text().replace(f"/docs/{version}/", "/manual/"))
    paths = [page.parent.relative_to(site) for page in site.glob("manual/**/index.html")]
    (site / "index.html").write_text("".join(f"<p><a href=/{path}/>{path}</a>" for path in paths))


def main(corpora: Path) -> None:
    totals = Counter()
    with (
        tempfile.TemporaryDirectory() as name,
        tarfile.open(corpora / "sites/detekt.tar.xz") as archive,
    ):
        archive.extractall(name, filter="data")
        site, out = Path(name, "site"), Path(name, "out")
        site.mkdir()
        with serve_folder(site) as authority:
            settings = plainpage.Settings(allow=[authority], host_rate=10**9)
            mirror = f"http://{authority}/", out, settings
            for version in VERSIONS:
                publish(Path(name, "detekt/docs"), version, site)
                report = plainpage.mirror(*mirror, depth=1)
                counts = {
                    kind: len(getattr(report, kind)) for kind in ("changed", "removed", "kept")
                }
                totals.update(counts)
                print(version, counts, *(f"\n  {p['file']}: {p['reason']}" for p in report.kept))
                if report.kept:
                    plainpage.mirror(*mirror, trust_site=True)
    changes = totals.total()
    print(f"{totals['kept']} of {changes} honest changes were held: {totals['kept'] / changes:.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
