"""Prints the real header tool's ops and kernels for each binary GraphDef, one JSON line each."""

import json
import sys

from tensorflow.python.tools import selective_registration_header_lib as header

for path in sys.argv[1:]:
    pairs = header.get_ops_and_kernels("rawproto", [path], "NoOp:NoOp,_Recv:RecvOp,_Send:SendOp")
    print("\n@" + json.dumps(pairs))
