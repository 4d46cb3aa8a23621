"""The script that every child starts in. Usage: bootstrap.py MODULE SOCKET [ARGUMENT ...].

An engine's environment does not have Backdrop installed. So the package is imported by its path,
which does not expose the packages that are installed beside it.
"""

import importlib.util
import socket
import sys
from pathlib import Path

if __name__ == "__main__":
    spec = importlib.util.spec_from_file_location(
        "backdrop", Path(__file__).parents[1] / "__init__.py"
    )
    assert spec
    assert spec.loader
    sys.modules["backdrop"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["backdrop"])

    from backdrop.process.channel import Channel

    module, descriptor, *arguments = sys.argv[1:]
    channel = Channel(socket.socket(fileno=int(descriptor)))
    importlib.import_module(module).main(channel, *arguments)
