"""Runs the last of the modules that come on standard input."""

import json
import sys
import types

sys.modules["_ulpsweep"] = types.ModuleType("_ulpsweep")
for name, source in json.loads(sys.stdin.buffer.readline()):
    module = sys.modules["_ulpsweep." + name] = types.ModuleType("_ulpsweep." + name)
    module.__package__ = "_ulpsweep"
    exec(compile(source, "<ulpsweep" + name + ">", "exec"), vars(module))
module.main()
