"""Written by cudaplan. Lets this Python find CUDA's DLLs, in any shell or notebook, with no activation.

Python 3.8 and later looks for a module's DLLs only in the folders that it is given, while a framework that
asks for them by name looks on PATH. So the folders go in both.
"""

import json
import os
import sys


def apply() -> None:
    with open(os.path.join(os.path.dirname(os.path.abspath(__file__)), "cudaplan-env.json"), encoding="utf-8") as file:
        settings = json.load(file)
    folders = [folder for folder in settings["folders"] if os.path.isdir(folder)]
    others = [folder for folder in os.environ.get("PATH", "").split(os.pathsep) if folder not in folders]
    os.environ["PATH"] = os.pathsep.join(folders + others)
    for folder in folders:
        getattr(os, "add_dll_directory", str)(folder)
    for variable in settings["variables"]:
        os.environ.setdefault(*variable.split("=", 1))


apply()
if __name__ == "__main__" and sys.platform == "win32":
    import ctypes

    sys.exit(
        "\n".join(name + " does not load" for name in sys.argv[1:] if not ctypes.windll.kernel32.LoadLibraryW(name))
        or 0
    )
