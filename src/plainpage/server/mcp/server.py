"""The MCP server around the tools: how it lists them, takes their arguments and reports a call."""

from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.shared.exceptions import MCPError
from mcp.types import INVALID_PARAMS, CallToolResult, TextContent, Tool
from pydantic import ValidationError

from plainpage.model.errors import Code, Error
from plainpage.model.options import invalid
from plainpage.model.version import VERSION
from plainpage.server.mcp import wording

# On the tuning questions of benchmarks.focus, this finds over nine tenths of what 20,000 does.
_FOCUS_CHARS = 6000
_INSTRUCTIONS = (
    "To ask one site a question, use find. Otherwise search, then fetch the best hits. "
    "On a long page use focus, or outline and then section."
)
_OFF_BY_DEFAULT = ("fresh", "scroll", "screenshot", "max_pages", "search", "prompt")
_COSTS = " A search costs one credit, and so does each page that is read."


class Server(MCPServer):
    def __init__(self, *, for_operator: bool) -> None:
        super().__init__(
            "plainpage",
            instructions=_INSTRUCTIONS + ("" if for_operator else _COSTS),
            version=VERSION,
            subscriptions=False,
            log_level="WARNING",
        )
        self._gives_hints = for_operator
        self._arguments: dict[str, set[str]] = {}

    async def list_tools(self) -> list[Tool]:
        """A model reads this list on every turn. Titles repeat names, and errors tell the bounds."""
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema.pop("title", None)
            for name, schema in tool.input_schema["properties"].items():
                for key in ("title", "minimum", "maximum", "additionalProperties"):
                    schema.pop(key, None)
                if name in _OFF_BY_DEFAULT and (tool.name, name) != ("fetch", "fresh"):
                    schema.pop("default", None)
        return tools

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult:
        self._arguments = self._arguments or {
            tool.name: set(tool.input_schema["properties"]) for tool in await self.list_tools()
        }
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

    async def _call(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None
    ) -> CallToolResult:
        known = self._arguments[name]
        given = _as_ours(arguments, known)
        try:
            result = await super().call_tool(name, given, context)
        except ToolError as refusal:
            if isinstance(cause := refusal.__cause__, ValidationError):
                problem = cause.errors()[0]
                raise invalid(str(problem["loc"][0]), f"is invalid: {problem['msg']}") from None
            raise cause if isinstance(cause, Error) else refusal from None
        assert isinstance(result, CallToolResult)  # no tool asks for input
        if unknown := sorted(given.keys() - known):
            # On its own, so that a reply of JSON stays JSON.
            result.content.append(TextContent(type="text", text=wording.ignored(unknown, known)))
        return result


def _as_ours(arguments: dict[str, Any], known: set[str]) -> dict[str, Any]:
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
