"""Filling a template, so that users' text stays text and only the library's own scripts can run."""

import base64
import hashlib
from collections.abc import Sequence
from typing import Any

import jinja2


def render_page(package: str, template: str, *, title: str, scripts: Sequence[str] = (), **values: Any) -> str:
    """Return a page as HTML. It needs no other file to be read, and cannot reach the network.

    The template extends `page.html`, whose blocks are `style` and `body`. It may import `player` from `player.html`,
    and use the filters `percent` and `grouped`.

    Args:
        package: The package in whose folder the template and the scripts lie, such as `asc_keras.review`.
        template: The template's file name.
        title: The page's title.
        scripts: The names of JavaScript files to put at the end of the page, after `player.js`.
        values: What the template shows. All text is escaped.
    """
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(name, "") for name in (package, __package__)])
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"percent": "{:.1%}".format, "grouped": "{:,}".format}
    # A browser hashes a script with plain line ends, whichever the file has.
    sources = [loader.get_source(environment, name)[0].replace("\r\n", "\n") for name in ("player.js", *scripts)]
    script = "\n".join(sources)
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template(template).render(title=title, script=script, script_hash=script_hash, **values)
