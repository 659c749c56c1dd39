"""`vllm serve` as a child process, on loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

PATIENCE_SECONDS = 1200


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int
    log: Path

    def ask(self, path: str, body: dict[str, Any] | None = None) -> Any:
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}{path}", data, {"Content-Type": "application/json"}
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, None, PATIENCE_SECONDS
        ) as reply:
            return json.loads(reply.read() or "null")

    def complete(self, prompt: list[int] | list[list[int]], tokens: int, **options: Any) -> Any:
        """Greedily, and to the full length."""
        body = {"prompt": prompt, "max_tokens": tokens, "temperature": 0, "ignore_eos": True}
        return self.ask("/v1/completions", body | options)

    def processes(self) -> list[psutil.Process]:
        own = psutil.Process(self.process.pid)
        return [own, *own.children(recursive=True)]

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                self.ask("/health")
                return
            time.sleep(0.2)
        raise RuntimeError(f"the server did not start:\n{self.log.read_text()[-20000:]}")


@contextlib.contextmanager
def serve(model: str, folder: Path, *options: str, **settings: str) -> Iterator[Server]:
    """Its log and all that it compiles go into `folder`. `settings` are environment variables."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [str(Path(sys.executable).with_name("vllm")), "serve", model, "--host=127.0.0.1", f"--port={port}"]
    caches = {f"{name}_CACHE_DIR": str(folder / name.lower()) for name in ("TRITON", "TORCHINDUCTOR")}
    environment = os.environ | caches | {"VLLM_CACHE_ROOT": str(folder / "vllm")} | settings
    with open(folder / "log", "wb") as log:
        process = subprocess.Popen(
            [*command, *options], cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True
        )
    try:
        server = Server(process, port, folder / "log")
        server.wait_until_ready()
        yield server
    finally:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(60)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
