"""Fails if a link between the project's Markdown files names a missing file or heading.

usage: links.py FILE...
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def anchors_in(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_in(target)):
            yield f"{page}: no {path}#{anchor}"


if __name__ == "__main__":
    sys.exit("\n".join(link for name in sys.argv[1:] for link in broken_links(Path(name))) or None)
