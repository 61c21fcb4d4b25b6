"""Fill a template of the folder `templates`. Every value is escaped, so it stays text."""

from functools import cache
from typing import TYPE_CHECKING

from sosie import __version__
from sosie.report import wording

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: str, block: str | None = None, /, **values: object) -> str:
    """The whole page or, for another page to show, one `block` of it."""
    page = _environment().get_template(template)
    context = page.new_context(values)
    # A block needs what the page sets and imports, so the page is filled in either case.
    whole = "".join(page.root_render_func(context))
    return "".join(page.blocks[block](context)) if block else whole


@cache
def _environment() -> "Environment":
    """Made for the first page, since a run without one need not load Jinja."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("sosie.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count=wording.count, figure=wording.figure, percent=wording.percent)
    environment.filters.update(share_of=wording.share_of, thousands="{:,}".format)
    environment.filters.update(decimals_for=wording.decimals_for, match_chance=wording.match_chance)
    environment.filters.update(smallest_group=wording.smallest_group, against=wording.against)
    environment.globals.update(
        ATTACKS=wording.ATTACKS, SEARCHES=wording.SEARCHES, RECIPIENTS=wording.RECIPIENTS
    )
    environment.globals.update(VERSION=__version__)
    return environment
