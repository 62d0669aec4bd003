"""The usual way to build this service, for the load benchmark: FastAPI, httpx and trafilatura."""

import httpx
import trafilatura
from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool

app = FastAPI()
client = httpx.AsyncClient(trust_env=False, timeout=60)


@app.get("/fetch")
async def fetch(url: str) -> dict[str, str | None]:
    html = (await client.get(url)).text
    return {
        "content": await run_in_threadpool(
            trafilatura.extract, html, output_format="markdown", include_comments=False
        )
    }
