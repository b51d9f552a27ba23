"""A real kernel, and what it sends to the page."""

import ast
import os
import sys
from contextlib import contextmanager

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

_OUTPUTS = ("execute_result", "display_data", "update_display_data", "stream", "error")


class Kernel:
    def __init__(self, folder, client):
        self.folder, self.client = folder, client

    def messages(self, code, cell_id=None):
        """Runs a cell, and returns every message that the page would get from it."""
        content = {"code": code, "silent": False, "store_history": True, "allow_stdin": False}
        metadata = {"cellId": cell_id} if cell_id else {}
        request = self.client.session.msg("execute_request", content, metadata=metadata)
        self.client.shell_channel.send(request)
        found = []
        while True:
            message = self.client.get_iopub_msg(timeout=120)
            if message["parent_header"].get("msg_id") != request["header"]["msg_id"]:
                continue
            if message["content"].get("execution_state") == "idle":
                self.client.get_shell_msg(timeout=120)
                return found
            found.append(message)

    def run(self, code, cell_id=None):
        """Runs a cell, and returns the content of each of its outputs."""
        return [m["content"] for m in self.messages(code, cell_id) if m["msg_type"] in _OUTPUTS]

    def value(self, expression):
        """Returns a literal from the kernel."""
        outputs = self.run(f"print(repr({expression}))")
        assert all(output.get("name") == "stdout" for output in outputs), outputs
        return ast.literal_eval("".join(output["text"] for output in outputs))


@contextmanager
def started(folder):
    """Starts a kernel in a folder, with the extension loaded."""
    manager = KernelManager(connection_file=str(folder / ".kernel.json"))
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager._kernel_spec = KernelSpec(argv=command, language="python")
    manager.start_kernel(cwd=folder, env=os.environ | {"IPYTHONDIR": str(folder / ".ipython")})
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        kernel = Kernel(folder, client)
        assert kernel.run("%load_ext tfnb\nimport tfnb") == []
        yield kernel
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
