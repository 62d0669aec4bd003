"""The reading options, as flags."""

from typing import Annotated

from typer import Argument, Option

from plainpage.cli.output import Format

Url = Annotated[str, Argument(metavar="URL", help="A bare host gains https://.")]
OutputFormat = Annotated[Format, Option("--format", help="json has every field of the page.")]
Main = Annotated[bool, Option(help="Keep only the main content, or the whole page.")]
Select = Annotated[list[str] | None, Option(metavar="CSS", help="Keep exactly these elements.")]
Exclude = Annotated[list[str] | None, Option(metavar="CSS", help="Drop these elements.")]
Images = Annotated[bool, Option(help="Keep images.")]
LinkUrls = Annotated[bool, Option(help="Keep the targets of links.")]
