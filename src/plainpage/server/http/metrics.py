"""Prometheus metrics, summed over the worker processes."""

import os

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

_OWN = CollectorRegistry()
_REQUESTS = Counter(
    "plainpage_requests", "Requests answered.", ["route", "status", "code"], registry=_OWN
)
_TOOL_CALLS = Counter("plainpage_mcp_calls", "MCP tool calls.", ["tool", "code"], registry=_OWN)
_SECONDS = Histogram(
    "plainpage_request_seconds",
    "Time to answer.",
    ["route"],
    buckets=(0.002, 0.01, 0.05, 0.25, 1, 5, 20),
    registry=_OWN,
)


def record(route: str, status: int, code: str, seconds: float, tool: str | None) -> None:
    _REQUESTS.labels(route, status, code).inc()
    _SECONDS.labels(route).observe(seconds)
    if tool:
        _TOOL_CALLS.labels(tool, code).inc()


def exposition() -> bytes:
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(_OWN)
    everyone = CollectorRegistry()
    multiprocess.MultiProcessCollector(everyone)  # type: ignore[no-untyped-call]
    return generate_latest(everyone)
