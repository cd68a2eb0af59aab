"""Host trees for `--root`, and stand-ins for the tools of a machine with a GPU."""

import json
import shlex
import shutil
import time

LIBRARIES = "usr/lib/x86_64-linux-gnu"
DRIVER = "580.95.05"
TOOLKIT_PACKAGES = [
    "nvidia-container-toolkit",
    "nvidia-container-toolkit-base",
    "libnvidia-container-tools",
    "libnvidia-container1",
]
TOOLKIT_PROGRAMS = ["nvidia-ctk", "nvidia-cdi-hook", "nvidia-container-runtime", "nvidia-container-runtime-hook"]
CONFIG = "etc/nvidia-container-runtime/config.toml"
DAEMON_JSON = "etc/docker/daemon.json"
SYSTEMS = {
    "ubuntu": 'ID=ubuntu\nID_LIKE=debian\nVERSION_ID="24.04"\nPRETTY_NAME="Ubuntu 24.04.1 LTS"\n',
    "debian12": "ID=debian\nVERSION_ID=12\n",
    "debian13": "ID=debian\nVERSION_ID=13\n",
    "rocky9": 'ID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.4"\n',
    "rhel10": 'ID="rhel"\nID_LIKE="centos fedora"\nVERSION_ID="10.0"\n',
    "suse": 'ID="opensuse-leap"\nID_LIKE="suse opensuse"\nVERSION_ID="15.6"\n',
    "arch": "ID=arch\nNAME=Arch\n",
    "void": "ID=void\nNAME=Void\n",
}


def smi_table(driver=DRIVER, cuda="13.0", gpus=("NVIDIA GeForce RTX 3080",), processes=()):
    rule = "+" + "-" * 89 + "+"
    lines = [rule, f"| NVIDIA-SMI {driver}      Driver Version: {driver}      CUDA Version: {cuda}     |", rule]
    for i, name in enumerate(gpus):
        lines.append(f"|   {i}  {name:28}  Off |   00000000:0{i + 1}:00.0 Off |                  N/A |")
        lines += ["| 30%   41C    P8     21W /  320W |     612MiB /  10240MiB |      0%      Default |", rule]
    lines += [f"|    0   N/A  N/A   {pid}      C   {name}          600MiB |" for pid, name in processes]
    return "\n".join(lines) + "\n"


def docker_info(version="27.5.1", **fields):
    runtimes = {"runc": {}, "nvidia": {"path": "nvidia-container-runtime"}}
    usual = {"ServerVersion": version, "Runtimes": runtimes, "CgroupDriver": "cgroupfs", "CDISpecDirs": []}
    return json.dumps(usual | fields)


def cdi_spec(mounts=(f"/{LIBRARIES}/libcuda.so.{DRIVER}",), version="0.5.0", node="/dev/nvidia0"):
    """In JSON, which is YAML too. A mount is a path, or a pair of the host's and the container's."""
    pairs = [mount if isinstance(mount, tuple) else (mount, mount) for mount in mounts]
    edits = {"deviceNodes": [{"path": "/dev/nvidia0", "hostPath": node}]}
    binds = [{"hostPath": str(host), "containerPath": inside, "options": ["ro", "bind"]} for host, inside in pairs]
    spec = {"cdiVersion": version, "kind": "nvidia.com/gpu", "devices": [{"name": "all", "containerEdits": edits}]}
    return json.dumps(spec | {"containerEdits": {"mounts": binds}}, indent=1)


def write_tool(folder, name, script):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return folder / name


def printing(text, status=0):
    return f"printf %s {shlex.quote(text)}; exit {status}"


class Tree:
    """A healthy Ubuntu server with an RTX 3080, Docker and the container toolkit. Each method changes it."""

    def __init__(self, root):
        shutil.rmtree(root, ignore_errors=True)
        self.root, self.packages = root, {}
        self.system("ubuntu").put("etc/hostname", "gpu-03\n").put("proc/sys/kernel/osrelease", "6.8.0-51-generic\n")
        self.put("proc/1/comm", "systemd\n").put("dev/nvidia0").put("sys/fs/cgroup/x").secure_boot(False)
        self.gpu("2206").driver(DRIVER).toolkit("1.20.0").engine("docker", "27.5.1")
        self.daemon_json({"runtimes": {"nvidia": {"path": "nvidia-container-runtime"}}})

    def put(self, name, content=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(0o644)
        return self

    def link(self, name, target):
        (self.root / name).unlink(missing_ok=True)
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).symlink_to(target)
        return self

    def remove(self, *patterns):
        """Everything whose path starts with one of these."""
        for path in [path for pattern in patterns for path in self.root.glob(pattern + "*")]:
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        return self

    def chmod(self, name, mode):
        (self.root / name).chmod(mode)
        return self

    def system(self, name):
        return self.put("etc/os-release", SYSTEMS[name])

    def secure_boot(self, on):
        return self.put("sys/firmware/efi/efivars/SecureBoot-8be4df61", bytes([6, 0, 0, 0, on]))

    def gpu(self, device, slot=1, bound="nvidia", kind="0x030000"):
        folder = f"sys/bus/pci/devices/0000:0{slot}:00.0"
        self.put(f"{folder}/vendor", "0x10de\n").put(f"{folder}/device", f"0x{device}\n").put(f"{folder}/class", kind)
        return self.link(f"{folder}/driver", f"../../drivers/{bound}") if bound else self.remove(f"{folder}/driver")

    def driver(self, version, module="Open Kernel Module for x86_64"):
        self.put("proc/driver/nvidia/version", f"NVRM version: NVIDIA UNIX {module}  {version}  Tue Sep 23\n")
        return self.put("proc/modules", "nvidia_uvm 1 0\nnvidia 1 1\n").put("usr/bin/nvidia-smi").libraries(version)

    def libraries(self, version):
        for name in ("libcuda", "libnvidia-ml"):
            self.remove(f"{LIBRARIES}/{name}").put(f"{LIBRARIES}/{name}.so.{version}")
            self.link(f"{LIBRARIES}/{name}.so.1", f"{name}.so.{version}")
        return self

    def unloaded(self, device="2206", bound=None):
        return self.remove("proc/driver").put("proc/modules", "ext4 1 1\n").gpu(device, bound=bound)

    def no_driver(self, device="2206"):
        return self.unloaded(device).remove("usr/bin/nvidia-smi", f"{LIBRARIES}/lib")

    def wsl2(self):
        self.no_driver().remove("sys/bus/pci/devices/0").put("dev/dxg").put("usr/lib/wsl/lib/libcuda.so.1")
        return self.put("proc/sys/kernel/osrelease", "5.15.167.4-microsoft-standard-WSL2\n")

    def package(self, name, version):
        self.packages[name] = version
        entry = "Package: {}\nStatus: {}\nVersion: {}-1\n\n"
        states = {
            name: "install ok installed" if at else "deinstall ok config-files" for name, at in self.packages.items()
        }
        text = "".join(entry.format(name, states[name], at or "1.0") for name, at in self.packages.items())
        return self.put("var/lib/dpkg/status", text)

    def toolkit(self, version):
        for name in TOOLKIT_PACKAGES:
            self.package(name, version)
        for name in TOOLKIT_PROGRAMS:
            self.put(f"usr/bin/{name}") if version else self.remove(f"usr/bin/{name}")
        return self.config("") if version else self.remove(CONFIG)

    def config(self, cli, runtime=""):
        return self.put(CONFIG, f"[nvidia-container-cli]\n{cli}\n[nvidia-container-runtime]\n{runtime}\n")

    def daemon_json(self, settings):
        return self.put(DAEMON_JSON, json.dumps(settings))

    def engine(self, name, version):
        self.put("usr/bin/dockerd") if name == "docker" else None
        return self.put(f"usr/bin/{name}").package("docker-ce" if name == "docker" else name, version)

    def no_docker(self):
        return self.remove("usr/bin/docker", "etc/docker").package("docker-ce", None)

    def podman(self, version="5.2.0"):
        return self.no_docker().engine("podman", version)

    def containerd(self, version="1.7.24"):
        return self.no_docker().engine("containerd", version).put("usr/bin/nerdctl").process(70, "containerd")

    def snap(self, version):
        return self.no_docker().put("snap/docker/current/meta/snap.yaml", f"name: docker\nversion: {version}\n")

    def rootless(self):
        return self.remove("etc/docker").put("home/ada/.config/docker/daemon.json", '{"runtimes": {"nvidia": {}}}')

    def spec(self, name="etc/cdi/nvidia.yaml", **options):
        return self.put(name, cdi_spec(**options))

    def process(self, pid, name, age=3600):
        """One that started `age` seconds ago."""
        self.put("proc/stat", f"cpu 1\nbtime {int(time.time()) - 10**6}\n").put(f"proc/{pid}/comm", name[:15] + "\n")
        return self.put(f"proc/{pid}/stat", f"{pid} ({name}) S {'0 ' * 18}{(10**6 - age) * 100} 0\n")
