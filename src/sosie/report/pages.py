"""Fill a template, and frame a page for a notebook."""

from functools import cache
from html import escape

from jinja2 import Environment, PackageLoader, StrictUndefined

from sosie.report import wording


def render(template: str, block: str | None = None, /, **values: object) -> str:
    """The whole page or, for another page to show, one `block` of it."""
    page = _environment().get_template(template)
    context = page.new_context(values)
    # A block needs what the page sets and imports, so the page is filled in either case.
    whole = "".join(page.root_render_func(context))
    return "".join(page.blocks[block](context)) if block else whole


def framed(page: str) -> str:
    """The page in a sandbox, so that its style and the notebook's leave each other alone."""
    return (
        '<iframe sandbox="" title="sosie report" style="width:100%;height:44rem;border:0" '
        f'srcdoc="{escape(page)}"></iframe>'
    )


@cache
def _environment() -> Environment:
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
    return environment
