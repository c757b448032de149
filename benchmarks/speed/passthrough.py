"""The limit for any proxy on uvicorn: bytes in, bytes out. Usage: passthrough.py PORT UPSTREAM_ORIGIN"""

import sys
from functools import cache
from typing import Any

import aiohttp
import uvicorn


@cache
def _session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(sys.argv[2], headers={"Content-Type": "application/json"})


async def app(scope: Any, receive: Any, send: Any) -> None:
    if scope["path"] == "/healthz":
        await send({"type": "http.response.start", "status": 200})
    else:
        parts = [await receive()]
        while parts[-1]["more_body"]:
            parts.append(await receive())
        async with _session().post(scope["path"], data=b"".join(part["body"] for part in parts)) as reply:
            headers = [(b"content-type", reply.content_type.encode())]
            await send({"type": "http.response.start", "status": reply.status, "headers": headers})
            async for chunk in reply.content.iter_any():
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
    await send({"type": "http.response.body"})


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[1]), lifespan="off", log_level="warning")
