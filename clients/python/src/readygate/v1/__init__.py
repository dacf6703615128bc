"""The generated messages of the `readygate.v1` API."""
