"""Stands in for `systemctl` and `journalctl`: answers from world.json, and records each call."""

import json
import os
import sys
from pathlib import Path

program, arguments = Path(sys.argv[0]), sys.argv[1:]
world = json.loads(program.with_name("world.json").read_text())
with program.with_name("calls").open("a") as calls:
    print(json.dumps({"command": [program.name, *arguments], "env": list(os.environ)}), file=calls)

if program.name == "journalctl":
    for second, message in reversed(list(enumerate(world["journal"]))):
        print(json.dumps({"__REALTIME_TIMESTAMP": f"{second}000001", "MESSAGE": message}))
elif arguments[0] == "list-units":
    for unit in world["units"]:
        print(unit, "loaded active running A service")
elif arguments[0] == "show":
    unit = world["units"].get(arguments[-1], {"LoadState": "not-found"})
    usual = {"Id": arguments[-1], "LoadState": "loaded", "MainPID": 41}
    for name, value in (usual | {"ActiveState": "active", "SubState": "running"} | unit).items():
        print(f"{name}={value}")
else:
    sys.exit(world["restart_fails_with"])
