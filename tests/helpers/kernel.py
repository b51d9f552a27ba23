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
        return self._answer(request["header"]["msg_id"])[0]

    def _answer(self, request):
        """Returns the messages that a request causes, and the content of its reply."""

        def next_from(channel):
            while (message := channel(timeout=120))["parent_header"].get("msg_id") != request:
                pass
            return message

        found = []
        while True:
            message = next_from(self.client.get_iopub_msg)
            if message["content"].get("execution_state") == "idle":
                return found, next_from(self.client.get_shell_msg)["content"]
            found.append(message)

    def run(self, code, cell_id=None):
        """Runs a cell, and returns its outputs. As on the page, a stream's pieces are joined."""
        outputs = []
        for message in self.messages(code, cell_id):
            content = message["content"]
            if "text" in content and outputs and outputs[-1].get("name") == content["name"]:
                outputs[-1]["text"] += content["text"]
            elif message["msg_type"] in _OUTPUTS:
                outputs.append(content)
        return outputs

    def complete(self, code):
        """Presses Tab where `|` is, or at the end. Returns the cell as each match leaves it."""
        before, _, after = code.partition("|")
        messages, reply = self._answer(self.client.complete(before + after, len(before)))
        assert [m["content"] for m in messages if m["msg_type"] in _OUTPUTS] == []
        text, start, end = before + after, reply["cursor_start"], reply["cursor_end"]
        return [text[:start] + match + text[end:] for match in reply["matches"]]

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
