"""The MCP server around the tools, over HTTP or stdio: how it lists them, and takes and reports a call."""

import tempfile
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from inspect import signature
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.shared.exceptions import MCPError
from mcp.types import INVALID_PARAMS, CallToolResult, TextContent, Tool, ToolAnnotations
from pydantic import ValidationError
from starlette.types import ASGIApp

from plainpage.model.errors import Code, Error
from plainpage.model.options import invalid
from plainpage.model.settings import Settings
from plainpage.model.version import VERSION
from plainpage.server.core import Service, open_service
from plainpage.server.mcp import wording
from plainpage.server.mcp.tools import tools_of

# On the tuning questions of benchmarks.focus, this finds over nine tenths of what 20,000 does.
_FOCUS_CHARS = 6000
_INSTRUCTIONS = (
    "To ask one site a question, use find. Otherwise search, then fetch the best hits. "
    "On a long page use focus, or outline and then section."
)
_OFF_BY_DEFAULT = ("fresh", "scroll", "screenshot", "max_pages", "search", "prompt")
_GIVE_DATA = ("extract", "find_quote", "check_usage", "fetch_structured_data")
_COSTS = " A search costs one credit, and so does each page that is read."
_Given = dict[str, Any]


@asynccontextmanager
async def over_http(service: Service) -> AsyncIterator[ASGIApp]:
    """Stateless, so that any worker can answer. The caller was identified on the way in."""
    server = _Server(service, None, for_operator=False)
    # Our gate checks Host and Origin on every route. The library's check refuses real host names.
    lax = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    server.streamable_http_app(json_response=True, stateless_http=True, transport_security=lax)
    async with server.session_manager.run():
        yield server.session_manager.handle_request


async def over_stdio(settings: Settings, root: Path | None) -> None:
    """A private service with a store of its own: no keys, and no page left behind."""
    with tempfile.TemporaryDirectory(prefix="plainpage-mcp-") as folder:
        private = settings.model_copy(update={"data_dir": Path(folder), "database_url": None})
        async with open_service(private, may_be_keyless=True, runs_jobs=False) as service:
            await _Server(service, root, for_operator=True).run_stdio_async()


class _Server(MCPServer):
    def __init__(self, service: Service, root: Path | None, *, for_operator: bool) -> None:
        """The operator pays no credits, and alone is told which setting would lift a refusal."""
        how = _INSTRUCTIONS + ("" if for_operator else _COSTS)
        super().__init__(
            "plainpage", instructions=how, version=VERSION, subscriptions=False, log_level="WARNING"
        )
        self._gives_hints, self._has_root = for_operator, bool(root)
        self._arguments: dict[str, set[str]] = {}
        for name, tool in tools_of(service, root).items():
            self._arguments[name] = signature(tool).parameters.keys() - {"context"}
            hints, text = ToolAnnotations(read_only_hint=True), " ".join(str(tool.__doc__).split())
            if name == "check_usage":
                hints.open_world_hint = False
                text = "Usage by day." if for_operator else text
            elif name == "find" and root:
                text += ' Here and in fetch, url may be a local path. "." or none is all files.'
            with warnings.catch_warnings(action="ignore"):  # pydantic has a `schema` of its own
                # Structured output would send each page twice.
                self.add_tool(tool, name, None, text, annotations=hints, structured_output=False)

    async def list_tools(self) -> list[Tool]:
        """A model reads this list on every turn. Titles repeat names, and errors tell the bounds."""
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema.pop("title", None)
            if tool.name == "find" and self._has_root:
                tool.input_schema["required"] = ["question"]
            for name, schema in tool.input_schema["properties"].items():
                for key in ("title", "minimum", "maximum", "additionalProperties"):
                    schema.pop(key, None)
                if name in _OFF_BY_DEFAULT and (tool.name, name) != ("fetch", "fresh"):
                    schema.pop("default", None)
        return tools

    async def call_tool(self, name: str, arguments: _Given, context: Any = None) -> CallToolResult:
        # The gate writes the log line and the metrics from this.
        http = context and context.request_context.request
        report = http.scope["state"] if http else {}
        report["tool"] = name if name in self._arguments else "unknown"
        if name not in self._arguments:
            message = f"Unknown tool. The tools are {', '.join(self._arguments)}."
            report["error"] = Error(Code.NOT_FOUND, message)
            raise MCPError(INVALID_PARAMS, message)
        try:
            return await self._call(name, arguments, context)
        except Error as error:
            report["error"] = error
            hint = f" For the user: {error.hint}" if self._gives_hints and error.hint else ""
            raise ToolError(wording.failure(error) + hint) from None
        except UnexpectedToolError:
            report["error"] = Error(Code.INTERNAL_ERROR, "Something unexpected went wrong.")
            if caller := report.get("caller"):
                await caller.bill.refund()
            raise

    async def _call(self, name: str, arguments: _Given, context: Any) -> CallToolResult:
        known = self._arguments[name]
        given = _as_ours(arguments, known)
        if name == "find" and self._has_root:
            given.setdefault("url", ".")
        try:
            result = await super().call_tool(name, given, context)
        except ToolError as refusal:
            if isinstance(cause := refusal.__cause__, ValidationError):
                problem = cause.errors()[0]
                raise invalid(str(problem["loc"][0]), f"is invalid: {problem['msg']}") from None
            raise cause if isinstance(cause, Error) else refusal from None
        assert isinstance(result, CallToolResult)  # no tool asks for input
        if unknown := sorted(given.keys() - known):
            note, first = wording.ignored(unknown, known), result.content[0]
            # Many programs read only the first part of a reply, but JSON has to stay JSON.
            if isinstance(first, TextContent) and name not in _GIVE_DATA:
                first.text += f"\n\n{note}"
            else:
                result.content.append(TextContent(type="text", text=note))
        return result


def _as_ours(arguments: _Given, known: set[str]) -> _Given:
    """Models send null for what they do not mean to set, and the reference server's arguments."""
    given = {name: value for name, value in arguments.items() if value is not None}
    if "cursor" in known and given.pop("start_index", 0):
        raise invalid("start_index", "is not supported: pass the cursor from the reply's last line")
    if "max" in known and "max_length" in given:
        given.setdefault("max", given.pop("max_length"))
    if "cursor" in known and "focus" in known and given.get("focus"):
        given.setdefault("max", _FOCUS_CHARS)
        given.setdefault("link_urls", False)  # they would be two fifths of the passages
    return given
