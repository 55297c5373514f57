"""An extension for Griffe, which reads the docstrings for the manual's API reference. `mkdocs.yml` loads it."""

from typing import Any

import griffe


class Examples(griffe.Extension):
    """Show the text under `Example:` as code. Griffe does so only under `Examples:`."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring is not None:
            obj.docstring.value = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")
