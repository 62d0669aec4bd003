"""The reading options, as flags."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Context, Option

from plainpage.cli.output import Format
from plainpage.options import OptionArguments, Options, read_options


class Listing(StrEnum):
    TEXT = "text"
    JSON = "json"


ListFormat = Annotated[Listing, Option("--format")]
Url = Annotated[str, Argument(metavar="URL", help="A bare host gains https://.")]
OutputFormat = Annotated[Format, Option("--format", help="json has every field of the page.")]
Main = Annotated[bool, Option(help="Keep only the main content, or the whole page.")]
Select = Annotated[list[str] | None, Option(metavar="CSS", help="Keep exactly these elements.")]
Exclude = Annotated[list[str] | None, Option(metavar="CSS", help="Drop these elements.")]
Images = Annotated[bool, Option(help="Keep images.")]
LinkUrls = Annotated[bool, Option(help="Keep the targets of links.")]
Max = Annotated[int | None, Option(help="Characters of content, 500 to 100,000.")]
Cursor = Annotated[str | None, Option(help="Continue output that was cut.")]
Outline = Annotated[bool, Option("--outline", help="Only the headings, with ids and sizes.")]
Section = Annotated[
    str | None, Option(help="One section by id or heading, or an omitted part by id.")
]
Omitted = Annotated[bool, Option("--omitted", help="List the parts that were left out, on stderr.")]
Focus = Annotated[str | None, Option(help="The passages that best match these words.")]
Render = Annotated[str | None, Option(metavar="never|auto|always", help="Use the browser.")]
SameHost = Annotated[bool, Option(help="Stay on the site.")]
Sitemap = Annotated[bool, Option("--sitemap", help="Add the URLs of the site's sitemaps.")]


def options_of(context: Context) -> Options:
    """The reading options among a command's flags."""
    given: Any = {k: v for k, v in context.params.items() if k in OptionArguments.__annotations__}
    if context.params.get("output") in (Format.TEXT, Format.HTML):
        given["format"] = str(context.params["output"])
    return read_options(given)
