"""Links an activation to the server's trace of the transition that caused it."""

import logging
import re

from opentelemetry import context, trace

from ._values import Verdict

_log = logging.getLogger("readygate")


class Tracing:
    """Its spans are children of the context that is active when it is made."""

    def __init__(self, contract: str) -> None:
        self._contract = contract
        self._caller = context.get_current()

    def activated(self, verdict: Verdict) -> None:
        """Runs the application's span processors, so call it on the application's thread and under no lock."""
        cause = trace.SpanContext(
            _parse_id(verdict.trace_id, digits=32),
            _parse_id(verdict.span_id, digits=16),
            is_remote=True,
            trace_flags=trace.TraceFlags(trace.TraceFlags.SAMPLED),
        )
        if not cause.is_valid:
            return
        try:
            trace.get_tracer("readygate").start_span(
                "readygate activation",
                self._caller,
                attributes={"readygate.contract": self._contract},
                links=[trace.Link(cause)],
            ).end()
        except Exception:  # noqa: BLE001 - tracing is not worth a failed activation
            _log.exception("could not trace the activation")


def _parse_id(text: str, digits: int) -> int:
    """0, which no valid id is, if it is malformed."""
    return int(text, 16) if len(text) == digits and re.fullmatch(r"[0-9a-fA-F]+", text) else 0
