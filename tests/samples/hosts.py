#!/usr/bin/env python3
"""Holds `probe --from` to real tools' output, as it is and as people paste it.

Usage: hosts.py CUDAPLAN FOLDER. The folder's expected.tsv has each file's kind and values.
"""

import csv
import json
import subprocess
import sys
from pathlib import Path

PROMPT = "(base) ada@lab:~/work$ "
FORMS = {
    "as it is": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "indented": lambda text: "".join("    " + line for line in text.splitlines(True)),
    "prompts": lambda text: f"{PROMPT}show it\n{text}\n{PROMPT}\n",
    "root prompts": lambda text: f"[root@lab ~]# show it\n{text}\n[root@lab ~]# ",
    "all": lambda text: "".join(f"\t{line}\r\n" for line in ["PS C:\\> show", *text.splitlines(), "PS C:\\>"]),
}


def encoded_cudnn(facts):
    major, minor, patch = map(int, facts["cudnn"][0]["version"].split("."))
    return major * (1000 if major < 9 else 10000) + minor * 100 + patch


# Where each expected value is in the facts: by kind of file, and then for all kinds.
PLACES = {
    "nvcc": {"release": "toolkits.0.version", "version": "toolkits.0.nvcc"},
    "version-json": {"cuda": "toolkits.0.update", "nvcc": "toolkits.0.nvcc", "cudart": "toolkits.0.cudart"},
    "cudnn-version-grep": {"cudnn": "cudnn.0.version", "encoded": encoded_cudnn},
    "smi-failure": {"error": "driver.error.code", **dict.fromkeys(["nvml", "bus", "field"], "driver.error.detail")},
    "os-release": {
        "id": "os.distribution",
        "version_id": "os.release",
        "id_like": lambda facts: " ".join(facts["os"]["like"]),
        "ubuntu_codename": "os.ubuntu_codename",
    },
    "daemon-json": {
        "nvidia_path": "engines.0.configured.nvidia_runtime_path",
        **{key: f"engines.0.configured.{key}" for key in ("default_runtime", "cdi")},
    },
    "config-toml": {
        key: f"container_toolkit.config.{key}"
        for key in ("mode", "no_cgroups", "disable_require", "spec_dirs", "cuda_compat_mode")
    },
    "cdi-spec": {
        "cdi_version": "cdi_specs.0.version",
        "mounts": lambda facts: len(facts["cdi_specs"][0]["mounts"]),
        **{key: f"cdi_specs.0.{key}" for key in ("kind", "devices", "driver")},
    },
    "docker-info": {
        "server": "engines.0.version",
        "cgroup": "engines.0.cgroup_version",
        "runtimes": "engines.0.runtimes",
        "cdi_devices": lambda facts: len(facts["engines"][0]["cdi_devices"]),
        "rootless": lambda facts: facts["engines"][0]["flavor"] == "rootless",
        **{key: f"engines.0.reported.{key}" for key in ("cgroup_driver", "default_runtime", "cdi_dirs")},
    },
}
COMMON = {
    "smi": "driver.smi_version",
    "driver": "driver.version",
    "cuda": "driver.cuda",
    "flavour": "driver.module_flavor",
    "recommended": "driver.recommended_package",
    "gpus": lambda facts: len(facts["gpus"]),
    "pids": lambda facts: [process["pid"] for process in facts["processes"]],
    "mig": lambda facts: int(facts["gpus"][0]["mig"]),
    "name0": "gpus.0.name",
    "id0": "gpus.0.pci_id",
    "class0": "gpus.0.pci_class",
    "mem0_mib": "gpus.0.memory_total_mib",
    "model": "gpus.0.driver_model",
    "compute_cap": "gpus.0.compute_capability",
    "bus": "gpus.0.bus",
    "kernel_driver": "gpus.0.kernel_driver",
}


def value_at(facts, place):
    if callable(place):
        return place(facts)
    for step in place.split("."):
        facts = facts[int(step) if step.isdigit() else step]
    return facts


def as_text(value):
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    return "" if value is None else json.dumps(value) if isinstance(value, bool) else str(value)


def main():
    program, folder = sys.argv[1], Path(sys.argv[2])
    with open(folder / "expected.tsv") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    right = wrong = 0
    for row in rows:
        for form, change in FORMS.items():
            text = change((folder / row["file"]).read_text()).encode()
            facts = json.loads(
                subprocess.run([program, "probe", "--from", "-", "--json"], input=text, stdout=subprocess.PIPE).stdout
            )
            for key, expected in (pair.split("=", 1) for pair in row["values"].split(";")):
                try:
                    found = as_text(value_at(facts, (COMMON | PLACES.get(row["kind"], {}))[key]))
                except (LookupError, TypeError) as error:
                    found = repr(error)
                right, wrong = right + (found == expected), wrong + (found != expected)
                if found != expected:
                    print(f"{row['file']} ({form}): {key} is {found!r}, not {expected!r}")
    print(f"{len(rows)} files in {len(FORMS)} forms: {right} values right, {wrong} wrong")
    return 0 if right and not wrong else 1


if __name__ == "__main__":
    sys.exit(main())
