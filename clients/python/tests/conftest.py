import socket
from itertools import count

import pytest
from scripted_server import PATIENCE, ScriptedServer


@pytest.fixture
def file(tmp_path):
    """Writes bytes to a new file, and gives its path."""
    numbers = count()

    def write(content):
        path = tmp_path / str(next(numbers))
        path.write_bytes(content)
        return path

    return write


@pytest.fixture
def mute_listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        yield listener


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
def other_server():
    with ScriptedServer() as server:
        yield server
