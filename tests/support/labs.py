"""Host facts and profiles for a lab."""

import json

OLD = "framework: tensorflow==2.4\n"
NEW = "framework: torch==2.8.0\n"


def facts(gpu, driver, system="ubuntu22.04", **more):
    fields = {"schema": 1, "os": {"id": system}, "arch": "x86_64", "driver": {"version": driver}}
    return json.dumps(fields | {"gpus": [{"name": gpu}] if gpu else []} | more)
