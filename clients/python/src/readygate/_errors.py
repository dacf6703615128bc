"""What a gate raises. Bad options raise ValueError or TypeError instead."""


class ReadygateError(Exception):
    """The base of this package's errors."""


class NotReadyError(ReadygateError, TimeoutError):
    """The gate did not open in time. It goes on watching, so it is worth waiting again."""


class GateShutDownError(ReadygateError):
    """The gate will never open: `close()` was called, or it was inherited across `fork()`."""


class ActivationEndedError(ReadygateError):
    """The activation is over for good. Drop its connections, and wait for the next one."""


class ConnectionMismatchError(ReadygateError):
    """A connection does not lead to the database that was audited. Discard it."""
