"""Make Quarto's search work in a site opened as files, and put a name's own entry first."""

import json

from book.links import NBS


def install(site, entries):
    """`entries` are the reference's (name, address, summary), with the public ones first."""
    names = [
        {"name": name, "href": address.replace(".md#", ".html#"), "text": summary}
        for name, address, summary in entries
    ]
    index = {"names": names, "sections": json.loads((site / "search.json").read_text())}
    (site / "search-index.js").write_text(f"window.searchIndex = {json.dumps(index)};\n")
    script = site / "site_libs" / "quarto-search" / "quarto-search.js"
    script.write_text(script.read_text() + (NBS / "site" / "search.js").read_text())
