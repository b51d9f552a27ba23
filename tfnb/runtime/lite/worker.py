"""Runs LiteRT's interpreter, as the script of the child that `process` starts.

Its arguments are the parent's `sys.path`. After the line `READY`, each request on stdin and each
answer on stdout is a pickle. A request whose `size` is not zero is followed by that many bytes of
a model. An answer is a list of arrays with what XNNPACK has refused, or the text of an error.
"""

import faulthandler
import os
import pickle
import signal
import sys
import warnings
from typing import IO, Any

READY = b"LiteRT is ready\n"
# A comparison runs two models in turn.
KEPT_MODELS = 2


class _Model:
    """One model's bytes, and the interpreter that last ran it."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._interpreter: Any = None
        self._settings: object = None
        self._refusal = ""

    def run(self, request: dict[str, Any]) -> tuple[list[Any], str]:
        """Returns the wanted tensors, and XNNPACK's error if they were computed without it."""
        try:
            return self._run(request), self._refusal
        except Exception as error:
            self._interpreter = None
            if self._refusal or "xnn" not in str(error).lower():
                raise
            self._refusal = " ".join(str(error).split())
        return self.run(request)

    def _run(self, request: dict[str, Any]) -> list[Any]:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        shapes = [(index, value.shape) for index, value in request["inputs"].items()]
        settings = request["keeps_tensors"], request["signature"], shapes
        if self._interpreter is None or settings != self._settings or request["has_state"]:
            plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            self._interpreter, self._settings = None, settings
            self._interpreter = Interpreter(
                model_content=self._content,
                experimental_op_resolver_type=plain if self._refusal else OpResolverType.AUTO,
                experimental_preserve_all_tensors=request["keeps_tensors"],
            )
        interpreter, inputs = self._interpreter, request["inputs"]
        if request["signature"]:
            keyed = {key: inputs[index] for key, index in request["keys"].items()}
            interpreter.get_signature_runner(request["signature"])(**keyed)
        else:
            for index, value in inputs.items():
                interpreter.resize_tensor_input(index, value.shape)
            interpreter.allocate_tensors()
            for index, value in inputs.items():
                interpreter.set_tensor(index, value)
            interpreter.invoke()
        return [_value(interpreter, index, request["subgraph"]) for index in request["wanted"]]


def _value(interpreter: Any, index: int, subgraph: int) -> Any:
    """Returns a tensor's value, or None if LiteRT has none to give."""
    try:
        return interpreter.get_tensor(index, subgraph)
    except ValueError:
        return None


def _serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    import ai_edge_litert.interpreter  # noqa: F401

    models: dict[int, _Model] = {}
    answers.write(READY)
    while True:
        answers.flush()
        try:
            request = pickle.load(requests)
        except EOFError:
            return
        models = {key: model for key, model in models.items() if key in request["kept"]}
        if request["size"]:
            models[request["model"]] = _Model(requests.read(request["size"]))
        # This ends an endless loop even when the parent is no longer there to do it.
        faulthandler.dump_traceback_later(request["seconds"], exit=True)
        answer: tuple[list[Any], str] | str
        try:
            answer = models[request["model"]].run(request)
        except Exception as error:
            answer = str(error) or type(error).__name__
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)


if __name__ == "__main__":
    # The standard library stays first: the parent imported it before a user could shadow it.
    sys.path[:] = [os.path.dirname(os.__file__), *sys.argv[1:]]
    # The parent decides what an interrupt ends. What LiteRT prints must not pass for an answer.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    with os.fdopen(os.dup(1), "wb") as output:
        os.dup2(2, 1)
        try:
            _serve(sys.stdin.buffer, output)
        except Exception as error:
            sys.exit(f"{type(error).__name__}: {error}")
