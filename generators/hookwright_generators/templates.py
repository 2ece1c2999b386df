"""The Jinja2 set-up that every target shares."""

from pathlib import Path

import jinja2


def environment(module_file: str) -> jinja2.Environment:
    """Loads the `templates` folder beside a module. Escaping is left to the target, which knows its language."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(module_file).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
