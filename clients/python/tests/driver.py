"""Runs a gate for the scenario tests that all clients share: `driver.py threads|asyncio CONTRACT ROLE SERVER...`.

Events go to stdout as JSON lines, and commands come from stdin. Credentials come from the environment.
Only the package's public API is used.
"""

import asyncio
import json
import os
import sys
import threading
from contextlib import suppress

import readygate


def more_options() -> dict[str, str | bool]:
    """An empty variable counts as unset."""
    variables = {
        "target": "READYGATE_TARGET",
        "ca_file": "READYGATE_CA",
        "client_cert_file": "READYGATE_CLIENT_CERT",
        "client_key_file": "READYGATE_CLIENT_KEY",
        "server_name": "READYGATE_SERVER_NAME",
        "token_file": "READYGATE_TOKEN_FILE",
    }
    options = {option: value for option, variable in variables.items() if (value := os.environ.get(variable))}
    return options | {"tls": True} if os.environ.get("READYGATE_TLS") else options


class Console:
    """Prints events, and answers commands about the gate and its latest activation."""

    def __init__(self, gate: readygate.Gate | readygate.AsyncGate) -> None:
        self._gate = gate
        self._activation: readygate.Activation | readygate.AsyncActivation | None = None
        self._printing = threading.Lock()

    def opened(self, activation: readygate.Activation | readygate.AsyncActivation) -> None:
        self._activation = activation
        self._emit("opened", timeline=activation.epoch.timeline)

    def ended(self) -> None:
        self._emit("ended")

    def answer(self, line: str) -> None:
        activation = self._activation
        match line.strip().split(maxsplit=1):
            case ["look"]:
                status = self._gate.status
                findings = [finding.kind for finding in status.verdict.findings] if status.verdict else []
                trace_id = status.verdict.trace_id if status.verdict else ""
                self._emit("look", open=status.is_open, code=status.code, findings=findings, traceId=trace_id)
            case ["query"] if activation:
                self._emit("query", sql=activation.connection_check_sql)
            case ["verify", row] if activation:
                try:
                    activation.verify(json.loads(row))
                except (readygate.ConnectionMismatchError, readygate.ActivationEndedError):
                    self._emit("verify", ok=False)
                else:
                    self._emit("verify", ok=True)
            case ["probe"] if activation:
                self._emit(
                    "probe",
                    contractName=activation.contract.name,
                    contractVersion=activation.contract.version,
                    serverMajor=activation.verdict.server_major,
                    migrationIds=activation.contract.migration_ids,
                )
            case _:
                raise ValueError(f"an unknown command, or one that needs an activation: {line!r}")

    def _emit(self, event: str, **fields: object) -> None:
        with self._printing:
            print(json.dumps({"event": event, **fields}), flush=True)


def run_on_threads(contract: str, role: str, *servers: str) -> None:
    def serve() -> None:
        with suppress(readygate.GateShutDownError):
            while True:
                with gate.activation() as activation:
                    console.opened(activation)
                    activation.wait_ended()
                console.ended()

    with readygate.Gate(servers, contract, role=role, **more_options()) as gate:
        console = Console(gate)
        threading.Thread(target=serve).start()
        for line in sys.stdin:
            console.answer(line)


async def run_on_asyncio(contract: str, role: str, *servers: str) -> None:
    async def serve() -> None:
        with suppress(readygate.GateShutDownError):
            while True:
                try:
                    async with gate.activation() as activation:
                        console.opened(activation)
                        await asyncio.Event().wait()
                except readygate.ActivationEndedError:
                    console.ended()

    async with readygate.AsyncGate(servers, contract, role=role, **more_options()) as gate:
        console = Console(gate)
        serving = asyncio.create_task(serve())
        while line := await asyncio.to_thread(sys.stdin.readline):
            console.answer(line)
    await serving


match sys.argv[1:]:
    case ["threads", contract, role, *servers]:
        run_on_threads(contract, role, *servers)
    case ["asyncio", contract, role, *servers]:
        asyncio.run(run_on_asyncio(contract, role, *servers))
    case _:
        sys.exit(__doc__)
