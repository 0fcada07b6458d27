#!/usr/bin/python3
"""Serves /execute and /contexts for E2B's code interpreter SDKs. Each context is a Jupyter kernel."""

import asyncio
import base64
import json
import os
import queue
import time
import uuid
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from tornado.iostream import StreamClosedError
from tornado.web import Application, Finish, RequestHandler

Json = dict[str, Any]

PORT = 49999
HOME = "/home/user"
SHORT_NAMES = {"js": "javascript", "ts": "typescript"}
FORMATS = {
    "text/plain": "text",
    "text/html": "html",
    "text/markdown": "markdown",
    "text/latex": "latex",
    "image/svg+xml": "svg",
    "image/png": "png",
    "image/jpeg": "jpeg",
    "application/pdf": "pdf",
    "application/json": "json",
    "application/javascript": "javascript",
    "space/data": "data",
    "space/chart": "chart",
}


def result_of(bundle: Json, is_main: bool) -> Json:
    result = {name: bundle.pop(kind) for kind, name in FORMATS.items() if kind in bundle}
    result |= {name: json.loads(result[name]) for name in ("data", "chart") if name in result}
    text = result.get("text", "")
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        result["text"] = text[1:-1]
    return {"type": "result", "is_main_result": is_main, "extra": bundle, **result}


def line_of(kind: str, content: Json) -> Json | None:
    """What the SDK is told of one of Jupyter's messages."""
    if kind == "stream":
        return {"type": content["name"], "text": content["text"], "timestamp": time.time_ns()}
    if kind in ("execute_result", "display_data"):
        return result_of(content["data"], kind == "execute_result")
    if kind == "execute_input":
        return {"type": "number_of_executions", "execution_count": content["execution_count"]}
    if kind == "error":
        return error_line(content["ename"], content["evalue"], "\n".join(content["traceback"]))
    return None


def error_line(name: str, value: str, traceback: str = "") -> Json:
    return {"type": "error", "name": name, "value": value, "traceback": traceback}


def kernels() -> dict[str, str]:
    """The names of the installed kernels, by their languages."""
    specs = KernelSpecManager().get_all_specs()
    return {entry["spec"]["language"].lower(): name for name, entry in specs.items()}


class Context:
    def __init__(self, language: str, cwd: str) -> None:
        self.id, self.language, self.cwd = str(uuid.uuid4()), language, cwd
        self.turn = asyncio.Lock()
        self.manager = AsyncKernelManager(kernel_name=kernels()[language])

    def describe(self) -> Json:
        return {"id": self.id, "language": self.language, "cwd": self.cwd}

    async def start(self, variables: dict[str, str]) -> None:
        await self.manager.start_kernel(cwd=self.cwd, env={**os.environ, **variables})
        await self.connect()

    async def connect(self) -> None:
        self.client = self.manager.client()
        self.client.start_channels(hb=False, stdin=False)
        await self.client.wait_for_ready(timeout=120)
        if self.language == "python":
            path = str(Path(__file__).with_name("interpreter_kernel.py"))
            await self.run_quietly(f"get_ipython().space = __import__('runpy').run_path({path!r})")

    async def restart(self) -> None:
        if await self.manager.is_alive():
            await self.manager.interrupt_kernel()
        async with self.turn:
            await self.revive()

    async def revive(self) -> None:
        self.client.stop_channels()
        await self.manager.restart_kernel(now=True)
        await self.connect()

    async def stop(self) -> None:
        await self.manager.shutdown_kernel(now=True)
        async with self.turn:
            self.client.stop_channels()

    async def run(self, code: str, silent: bool = False) -> AsyncIterator[Json]:
        """Raises ProcessLookupError if the kernel ends."""
        request = self.client.execute(code, silent=silent, allow_stdin=False, stop_on_error=False)
        while True:
            try:
                message = await self.client.get_iopub_msg(timeout=1)
            except queue.Empty:
                if not await self.manager.is_alive():
                    raise ProcessLookupError from None
                continue
            if message["parent_header"].get("msg_id") != request:
                continue
            if message["content"].get("execution_state") == "idle":
                break
            if line := line_of(message["msg_type"], message["content"]):
                yield line
        while await self.client.shell_channel.msg_ready():
            await self.client.get_shell_msg()

    async def run_quietly(self, code: str) -> None:
        async for line in self.run(code, silent=True):
            print(line, flush=True)

    async def set_variables(self, lasting: dict[str, str], passing: dict[str, str]) -> None:
        if self.language == "python":
            await self.run_quietly(f"get_ipython().space['set_variables']({lasting!r}, {passing!r})")


contexts: dict[str, Context] = {}
defaults: dict[str, Context] = {}
adding = asyncio.Lock()


async def add_context(language: str, cwd: str, variables: dict[str, str]) -> Context:
    context = Context(language, cwd)
    await context.start(variables)
    contexts[context.id] = context
    return context


async def default_context(language: str, variables: dict[str, str]) -> Context:
    async with adding:
        if language not in defaults or defaults[language].id not in contexts:
            defaults[language] = await add_context(language, HOME, variables)
        return defaults[language]


class Handler(RequestHandler):  # type: ignore[misc]
    def refuse(self, status: int, why: str) -> Finish:
        self.set_status(status)
        self.set_header("Content-Type", "text/plain")
        return Finish(why)

    def reply(self, value: object) -> None:
        self.set_header("Content-Type", "application/json")
        self.write(json.dumps(value))

    def body(self) -> Json:
        try:
            return dict(json.loads(self.request.body or b"{}"))
        except (ValueError, TypeError):
            raise self.refuse(400, "The body is not a JSON object") from None

    def language(self, body: Json) -> str:
        name = str(body.get("language") or "python").strip().lower()
        name = SHORT_NAMES.get(name, name)
        if name not in defaults and name not in kernels():
            raise self.refuse(
                400, f"This template has no Jupyter kernel for {name}, only for {', '.join(kernels())}"
            )
        return name

    def context(self, wanted: str) -> Context:
        if wanted not in contexts:
            raise self.refuse(404, f"Context {wanted} not found")
        return contexts[wanted]


class Execute(Handler):
    running: Context | None = None
    has_left = False

    def on_connection_close(self) -> None:
        self.has_left = True
        if self.running:
            self.interruption = asyncio.ensure_future(self.running.manager.interrupt_kernel())

    async def send(self, line: Json) -> None:
        try:
            self.write(json.dumps(line) + "\n")
            await self.flush()
        except StreamClosedError:
            pass  # the kernel has been interrupted, and its last words must still be read

    async def post(self) -> None:
        # Only the host's server sets this, and only for one who has the sandbox's access token.
        if "Space-Environment" not in self.request.headers:
            raise self.refuse(401, "Running code needs the sandbox's access token in X-Access-Token")
        variables = json.loads(base64.b64decode(self.request.headers["Space-Environment"]))
        body = self.body()
        if not isinstance(body.get("code"), str) or (body.get("context_id") and body.get("language")):
            raise self.refuse(400, "The body needs code, and at most one of context_id and language")
        wanted = body.get("context_id")
        context = self.context(wanted) if wanted else await default_context(self.language(body), variables)
        if body.get("env_vars") and context.language != "python":
            raise self.refuse(400, "Only Python takes variables for a single run")
        self.set_header("Content-Type", "application/x-ndjson")
        async with context.turn:
            await self.execute(context, body["code"], variables, body.get("env_vars") or {})

    async def execute(
        self, context: Context, code: str, lasting: dict[str, str], passing: dict[str, str]
    ) -> None:
        try:
            await context.set_variables(lasting, passing)
            if self.has_left:
                return
            self.running = context
            async for line in context.run(code):
                await self.send(line)
        except ProcessLookupError:
            await self.send(error_line("DeadKernelError", "The kernel has ended, and its variables are lost"))
            if context.id in contexts:
                await context.revive()
        finally:
            self.running = None


class Contexts(Handler):
    def get(self) -> None:
        self.reply([context.describe() for context in contexts.values()])

    async def post(self) -> None:
        body = self.body()
        cwd = str(body.get("cwd") or HOME)
        if not os.path.isdir(cwd):
            raise self.refuse(400, f"{cwd} is not a directory")
        self.reply((await add_context(self.language(body), cwd, {})).describe())


class OneContext(Handler):
    async def delete(self, wanted: str) -> None:
        await contexts.pop(self.context(wanted).id).stop()


class Restart(Handler):
    async def post(self, wanted: str) -> None:
        await self.context(wanted).restart()


class Health(Handler):
    def get(self) -> None:
        self.reply("OK")


async def main() -> None:
    context = await default_context("python", {})
    await context.run_quietly("get_ipython().space['warm_up']()")
    routes = [
        ("/execute", Execute),
        ("/contexts", Contexts),
        ("/contexts/([^/]+)", OneContext),
        ("/contexts/([^/]+)/restart", Restart),
        ("/health", Health),
    ]
    Application(routes).listen(PORT, "127.0.0.1", max_header_size=1 << 20)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
