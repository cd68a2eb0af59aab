"""The rows of offers.tsv and manifests.tsv that NVIDIA's wheels and manifests tell of."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

from packaging.version import Version

import cells
from releases import Release, Releases
from table import Row

PLATFORMS = {"linux-x86_64": "linux-x86_64", "linux-sbsa": "linux-aarch64", "windows-x86_64": "windows-x86_64"}
WHEEL_PLATFORMS = ["linux-x86_64", "linux-aarch64"]
MISLABELLED = ["12.5.1"]  # It pins the libraries of the release before.
# The extras of the package cuda-toolkit that make up each component.
COMPILER = ["nvcc", "nvvm", "crt"]
PARTS = {
    "cuda": [*COMPILER, "cublas", "cupti", "nvrtc", "cudart", "cufft", "curand", "cusolver", "cusparse", "nvjitlink"],
    "ptxas": COMPILER,
}


def toolkit_row(releases: Releases, toolkit: Release, component: str, platform: str) -> Row:
    """Empty unless every part has a wheel for the platform."""
    wanted = [one for extra in PARTS[component] for one in releases.requirements(toolkit, extra, platform)]
    wheels = [wheel for one in wanted if (wheel := releases.newest_for(one, platform))]
    if not wanted or len(wheels) < len(wanted):
        return {}
    return {
        "from": "wheels",
        "component": component,
        "version": ".".join([*toolkit.version.split("."), "0"][:3]),
        "platforms": platform,
        "glibc": cells.newest(one.wheel.glibc for one in wheels) if component == "cuda" else "-",
        "packages": " ".join(sorted({f"{one.distribution}=={one.version}" for one in wheels})),
    }


def toolkit_wheels(releases: Releases) -> Iterator[Row]:
    """The last ptxas of each series is enough."""
    toolkits = [one for one in releases.of("cuda-toolkit") if one.version not in MISLABELLED]
    last = {Version(one.version).release[:2]: one for one in releases.of("cuda-toolkit")}.values()
    for platform in WHEEL_PLATFORMS:
        rows = [toolkit_row(releases, toolkit, "cuda", platform) for toolkit in toolkits]
        rows += [toolkit_row(releases, toolkit, "ptxas", platform) for toolkit in toolkits if toolkit in last]
        yield from filter(None, rows)


def cudnn_wheels(releases: Releases) -> Iterator[Row]:
    for major in ["11", "12", "13"]:
        for release in releases.of("nvidia-cudnn-cu" + major):
            if release.platform in WHEEL_PLATFORMS:
                yield {
                    "from": "wheels",
                    "component": "cudnn",
                    "version": release.version,
                    "cuda": major + ".0",
                    "platforms": release.platform,
                    "glibc": release.wheel.glibc,
                    "packages": f"{release.distribution}=={release.version}",
                }


def cudnn_archives(manifest: Path, folder: str) -> Iterator[Row]:
    """`folder` is the address at which NVIDIA serves the manifest."""
    entry = json.loads(manifest.read_text()).get("cudnn", {})
    for theirs, platform in PLATFORMS.items():
        for variant, archive in entry.get(theirs, {}).items():
            yield {
                "from": "archives",
                "component": "cudnn",
                "version": entry["version"],
                "cuda": variant.removeprefix("cuda") + ".0",
                "platforms": platform,
                "url": f"{folder}/{archive['relative_path']}",
                "checksum": "sha256:" + archive["sha256"],
            }


def toolkit_manifest(manifest: Path, folder: str) -> Iterator[Row]:
    if "cuda_cudart" in json.loads(manifest.read_text()):
        version = manifest.stem.split("_")[-1]
        checksum = "sha256:" + hashlib.sha256(manifest.read_bytes()).hexdigest()
        yield {"cuda": version, "url": f"{folder}/redistrib_{version}.json", "checksum": checksum}
