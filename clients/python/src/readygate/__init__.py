"""Tells an application replica whether its PostgreSQL database is safe for its build."""

from ._activation import Activation, AsyncActivation
from ._async_gate import AsyncGate
from ._errors import (
    ActivationEndedError,
    ConnectionMismatchError,
    GateShutDownError,
    NotReadyError,
    ReadygateError,
)
from ._gate import Gate
from ._middleware import ASGIMiddleware, WSGIMiddleware
from ._values import Contract, Drift, Epoch, Finding, Standby, Status, Verdict

__all__ = [
    "ASGIMiddleware",
    "Activation",
    "ActivationEndedError",
    "AsyncActivation",
    "AsyncGate",
    "ConnectionMismatchError",
    "Contract",
    "Drift",
    "Epoch",
    "Finding",
    "Gate",
    "GateShutDownError",
    "NotReadyError",
    "ReadygateError",
    "Standby",
    "Status",
    "Verdict",
    "WSGIMiddleware",
]
