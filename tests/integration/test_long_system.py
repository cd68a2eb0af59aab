"""The system script under running jobs, on bad files and by its other routes."""

import json
import re
import shutil

from integration.systems import NVSWITCH, RTX_5090, SETTINGS, V100, AptTest, DnfTest
from support import repositories
from support.archives import cudnn_files, pack, sha256


class Apt(AptTest):
    def test_running_jobs_stop_a_change_of_driver_unless_forced(self):
        self.start(RTX_5090, NVSWITCH)
        self.generate("driver --gpu V100")
        self.assertIn("does not drive this host's GPU 10de:2b85", self.unchanged("./install-system.sh --yes", 1))
        answer = json.loads(self.sh("cudaplan install --system driver --yes --json 2>/dev/null", 4))
        self.assertTrue(answer["restart"] and "580 with its open" in answer["steps"][2], answer)
        self.assertEqual(self.version("nvidia-fabricmanager"), "580.178.04-1")
        self.sh("touch -d 2001-01-01 /var/lib/dpkg/info/nvidia-open.list")
        self.assertIn("though the machine was restarted", self.unchanged("cudaplan install --system driver --yes", 1))
        self.sh("echo 580.178.04 >/run/loaded; echo 4242 >/run/jobs")
        self.assertIn("is kept", self.unchanged("cudaplan install --system driver --yes"))
        change = "cudaplan install --system driver --driver-branch 595 --yes"
        self.assertIn("running GPU jobs (process 4242)", self.unchanged(change, 1))
        self.assertIn("running GPU jobs", self.unchanged("cudaplan uninstall --system --yes", 1))
        self.sh(f"{change} --force", 4)
        self.assertEqual(self.sh("apt-mark showhold").split(), ["nvidia-driver", "nvidia-fabricmanager", "nvidia-open"])
        self.assertEqual({self.version(name) for name in ("nvidia-driver", "nvidia-fabricmanager")}, {"595.91.07-1"})

    def test_docker_is_restarted_only_when_idle_and_never_on_a_bad_file(self):
        self.start()
        self.generate("container-toolkit")
        tools = {
            "dockerd": "",
            "systemctl": 'echo "$@" >>/run/calls',
            "docker": '[ "$1" != ps ] || cat /run/containers',
        }
        for name, text in tools.items():
            self.write(name, repositories.script(text)).chmod(0o755)
        self.sh(
            f"cp {' '.join(tools)} /usr/bin; mkdir -p /run/systemd/system /etc/docker; echo abc123 >/run/containers"
        )
        self.assertIn("running containers (abc123)", self.unchanged("./install-system.sh --yes", 1))
        self.sh("echo '{\"a\": 1,' >/etc/docker/daemon.json; : >/run/containers")
        self.assertIn("left as it is", self.sh("./install-system.sh --yes", 3))
        self.assertEqual(
            self.sh("cat /etc/docker/daemon.json; ls /run/calls 2>/dev/null; rm /etc/docker/daemon.json"), '{"a": 1,\n'
        )
        self.sh("./install-system.sh --yes")
        self.assertEqual(self.sh("cat /run/calls"), "restart docker\n")
        self.unchanged("./install-system.sh --yes")
        self.sh("echo edited >/etc/docker/daemon.json; ./install-system.sh --undo --yes")
        self.assertEqual(self.sh("cd /etc/docker; ls; cat *"), "daemon.json.before-undo\nedited\n")

    def test_wsl2_gets_no_driver_and_a_cuda_that_the_repository_lacks_comes_from_the_installer(self):
        self.start()
        self.generate("driver,cuda --os wsl2 --cuda 11.2 --cudnn 8.1")
        installer = b"for a; do case $a in --toolkitpath=*) d=${a#*=}/bin;; esac; done; mkdir -p $d; cp /bin/true $d/nvcc; [ ! -e /run/cut ]\n"
        text = self.read("install-system.sh")
        for path, digest in set(re.findall(r'\}/(compute/\S+)"\n +sha256 (\w+)', text)):
            content = installer if path.endswith(".run") else pack(cudnn_files("8.1.1", lib="lib64"), "cuda", "gz")
            self.mirror.path(f"nvidia/{path}").write_bytes(content)
            text = text.replace(digest, sha256(content))
        self.write("install-system.sh", text)
        self.sh("touch /dev/dxg /run/cut")
        settings = self.sh(SETTINGS)
        self.sh("./install-system.sh --yes", 3)
        self.assertIn("No driver is installed under WSL2", self.sh("rm /run/cut; ./install-system.sh --yes"))
        self.assertEqual(
            self.sh("stat -Lc %a /usr/local/cuda-11.2/{lib64/libcudnn.so,include/cudnn_version.h}"), "755\n644\n"
        )
        self.assertNotIn("nvidia", self.sh("dpkg -l"))
        self.unchanged("./install-system.sh --yes")
        self.sh("./install-system.sh --undo --yes")
        self.assertEqual(self.sh(SETTINGS), settings)

    def test_a_repository_with_another_signature_installs_nothing(self):
        self.start()
        shutil.copytree(self.mirror.folder / repositories.CUDA, self.mirror.folder / "forged/compute/cuda/repos")
        release = self.mirror.path("forged/compute/cuda/repos/debian12/x86_64/InRelease")
        release.write_text(release.read_text().replace("Date:", "Label: x\nDate:"))
        self.assertIn(
            "BADSIG",
            self.sh(f"CUDAPLAN_NVIDIA_MIRROR={self.mirror.url}/forged cudaplan install --system driver --yes", 3),
        )
        self.assertNotIn("nvidia", self.sh("dpkg -l"))


class Dnf(DnfTest):
    def test_a_bare_server_twice_and_back(self):
        self.start(9, V100)
        self.generate("all --os rocky9 --gpu V100")
        settings = self.sh(SETTINGS)
        self.sh("./install-system.sh --yes", 4)
        self.sh("echo 580.178.04 >/run/loaded")
        self.assertRegex(self.sh("./install-system.sh --yes"), r"The plan:\n  1. Write the CDI spec.*\n.*step 1")
        self.assertIn("Nothing has to change", self.unchanged("./install-system.sh --yes"))
        self.assertIn("580.178.04", self.sh("cat /etc/cdi/nvidia.yaml"))
        self.assertIn("stream=580-dkms", self.sh("cat /etc/dnf/modules.d/nvidia-driver.module"))
        packages = self.sh("rpm -qa | sort")
        self.assertRegex(
            packages, "(?s)cuda-drivers-580.178.04.*cuda-toolkit-12-9.*libcudnn9-headers-cuda-12-9.10.2.21.*podman"
        )
        self.assertEqual(self.sh("dnf -qy upgrade >/dev/null; rpm -qa | sort"), packages)
        self.sh("./install-system.sh --undo --yes")
        self.assertEqual(self.sh(SETTINGS), settings)
        self.assertNotRegex(self.sh("rpm -qa; cat /etc/dnf/plugins/versionlock.list"), "nvidia|cuda|podman")

    def test_without_module_streams_a_lock_holds_the_branch(self):
        self.start(10, RTX_5090)
        self.sh("cudaplan install --system driver,engine --engine docker --yes", 4)
        self.sh("dnf -qy upgrade; rpm -q docker-ce nvidia-open-580.178.04 nvidia-driver-580.178.04")
        self.sh("cudaplan install --system driver --driver-branch 595 --yes", 4)
        self.sh("rpm -q nvidia-open-595.91.07")
        self.unchanged("cudaplan install --system driver --driver-branch 595 --yes", 4)
