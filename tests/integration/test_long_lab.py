"""Real Ansible over real SSH, on containers that have stand-in GPUs and NVIDIA's packages."""

import json
import os
import re
import shutil

from integration.systems import DAEMON, NVSWITCH, RTX_5090, image
from support import engine, repositories
from support.labs import facts
from support.program import BINARY, ProgramTest

GTX_1080, A100 = ("0x1b80", "0x030000"), ("0x20b0", "0x030200")
SSH = ("openssh-server", "python3", "python3-apt", "lmod", "jq")
# Ansible must not evaluate these two names.
PROFILE = "name: 'flowers {{ 7 * 7 }}'\nframework: onnxruntime==1.19.2\ncuda: none\npackages: {requirements: '{{ 6 + 6 }}.txt'}\n"
PREFIX = "/opt/cudaplan/envs/flowers-7-7"
AS_USER = "setpriv --reuid=4321 --regid=4321 --clear-groups env HOME=/tmp bash -c"
LOAD = ". /usr/share/lmod/lmod/init/bash; module use /opt/cudaplan/modulefiles; module load flowers-7-7"


class LabTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.docker, self.mirror = engine.docker(), engine.mirror()
        self.containers, self.inventory = {}, {}
        for key in ("id", "host"):
            engine.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key)
        self.write("known", "lab " + self.read("host.pub"))
        (self.folder / "bin").mkdir()
        shutil.copy(BINARY, self.folder / "bin/cudaplan")

    def add_host(self, name, gpu, base):
        for file, value in {"vendor": "0x10de", "device": gpu[0], "class": gpu[1]}.items():
            self.write(f"pci/{name}/0000:01:00.0/{file}", value + "\n")
        port = engine.free_port()
        server = f"/usr/sbin/sshd -D -f /dev/null -h /work/host -p {port} -o ListenAddress=127.0.0.1 -o StrictModes=no"
        server += " -o AuthorizedKeysFile=/work/id.pub -o PasswordAuthentication=no -o 'Subsystem=sftp internal-sftp'"
        volumes = [f"--volume={self.folder}:/work:ro", f"--volume={self.folder}/pci/{name}:/sys/bus/pci/devices:ro"]
        command = ["sh", "-c", f"mkdir -p /run/sshd; exec {server}"]
        self.containers[name] = self.docker(
            "run", "--detach", "--network=host", *volumes, *engine.program(), base, *command
        ).stdout.strip()
        self.addCleanup(self.docker, "rm", "--force", self.containers[name])
        self.inventory[name] = {"ansible_port": port}

    def sh(self, host, command, status=0):
        done = self.docker("exec", self.containers[host], "bash", "-c", command, check=False)
        self.assertEqual(done.returncode, status, f"{command}\n{done.stdout[-3000:]}")
        return done.stdout

    def play(self, name, *options, status=0):
        """Returns how many tasks changed each host."""
        mirrors = self.mirror.variables() | dict.fromkeys(("PIP_CERT", "SSL_CERT_FILE"), engine.CERTIFICATES)
        ssh = f"-o UserKnownHostsFile={self.folder}/known -o HostKeyAlias=lab"
        variables = {"ansible_host": "127.0.0.1", "ansible_user": "root", "ansible_ssh_common_args": ssh}
        variables |= {"ansible_python_interpreter": "/usr/bin/python3", "cudaplan_mirrors": mirrors}
        self.write("inventory.json", json.dumps({"servers": {"hosts": self.inventory, "vars": variables}}))
        environment = os.environ | {
            "LC_ALL": "C.UTF-8",
            "ANSIBLE_PIPELINING": "1",
            "ANSIBLE_HOME": str(self.folder / "ansible-home"),
        }
        environment["PATH"] = f"{self.folder}/bin:{os.environ['PATH']}"
        command = ["ansible-playbook", "-i", "inventory.json", "--private-key", "id", f"ansible/{name}.yml", *options]
        done = engine.run(*command, cwd=self.folder, env=environment, input="", check=False)
        self.output = done.stdout
        self.assertEqual(
            done.returncode,
            status,
            re.sub(r"(?m)^(skipping|ok):.*\n|^TASK.*\n(?=(skipping.*\n|ok.*\n)*\n)|^\n", "", done.stdout)[-5000:],
        )
        return {host: int(count) for host, count in re.findall(r"(?m)^(\S+) +: ok=\d+ +changed=(\d+)", done.stdout)}

    def plan_lab(self, status=0):
        self.write("flowers.yaml", PROFILE)
        self.write("{{ 6 + 6 }}.txt", "tqdm==4.66.1\n")
        self.write("lab.yaml", "groups:\n  servers: {profiles: [flowers.yaml]}\n")
        self.cudaplan("generate", "ansible", "--lab", "lab.yaml")
        self.play("gather", status=status)
        self.cudaplan("generate", "ansible", "--lab", "lab.yaml")


class Lab(LabTest):
    def test_three_hosts_from_bare_to_drift(self):
        repositories.serve_apt()
        for name, gpu in {"pascal": GTX_1080, "blackwell": RTX_5090, "ampere": A100}.items():
            self.add_host(name, gpu, image(*SSH))
        self.sh("pascal", f"mkdir /etc/docker; echo '{json.dumps(DAEMON)}' >/etc/docker/daemon.json")
        self.inventory["away"] = {"ansible_port": engine.free_port()}
        self.plan_lab(status=2)
        hosts = {host["name"]: host for host in self.json("fleet", "plan", "--lab", "lab.yaml", status=1)["hosts"]}
        self.assertIn("not reached", hosts["away"]["error"])
        self.assertEqual(hosts["pascal"]["driver"]["target"], "580")

        state = "dpkg -l; find /etc /opt -type f -printf '%p %T@\\n'"
        before = self.sh("pascal", state)
        self.assertGreater(self.play("provision", "--check", "-e", "cudaplan_batch=1", status=2)["pascal"], 3)
        self.assertEqual(self.sh("pascal", state), before)
        del self.inventory["away"]

        self.play("provision", "-e", "cudaplan_batch=2")
        self.assertEqual(self.output.count("needs a restart"), 3)
        held = {host: self.sh(host, "apt-mark showhold").split() for host in ("pascal", "blackwell")}
        self.assertEqual(
            held, {"pascal": ["cuda-drivers", "nvidia-driver"], "blackwell": ["nvidia-driver", "nvidia-open"]}
        )
        merged = json.loads(self.sh("pascal", "cat /etc/docker/daemon.json"))
        self.assertEqual((merged["runtimes"].pop("nvidia")["path"], merged), ("nvidia-container-runtime", DAEMON))
        self.assertEqual(self.play("provision"), dict.fromkeys(self.inventory, 0))

        self.assertIn(
            "1.19.2",
            self.sh("pascal", f"{AS_USER} '{LOAD}; python -c \"import onnxruntime as o; print(o.__version__)\"'"),
        )
        self.assertEqual(
            self.sh(
                "pascal",
                f"{AS_USER} 'find /opt/cudaplan/envs /opt/cudaplan/modulefiles ! -type l -writable -o ! -type l ! -readable'",
            ),
            "",
        )
        self.assertIn("Permission denied", self.sh("pascal", f"{AS_USER} '{LOAD}; pip uninstall -y tqdm'", 2))

        for host in self.containers:
            self.sh(host, "echo 580.178.04 >/run/loaded")
        self.sh("ampere", f"{PREFIX}/current/env/bin/pip install tqdm==4.66.2")
        self.play("check", status=2)
        drift = {host: json.loads(self.read(f"ansible/reports/{host}.json"))["drift"] for host in self.containers}
        changed = ["flowers-7-7: tqdm==4.66.1 is gone", "flowers-7-7: tqdm==4.66.2 has come"]
        self.assertEqual(drift, {"pascal": [], "blackwell": [], "ampere": changed})
        self.assertIn(f"ampere: Drift: {changed[1]}\n", self.read("ansible/reports/drift.txt"))

        # A new generation leaves the old one whole, and a busy host alone.
        old = self.sh("pascal", f"readlink -f {PREFIX}/current").strip()
        files = f"find {old} -type f -printf '%p %T@\\n'"
        before = self.sh("pascal", files)
        self.write("{{ 6 + 6 }}.txt", "tqdm==4.66.3\n")
        self.sh("blackwell", "echo 4242 >/run/jobs")
        self.assertEqual(self.play("provision", "--limit", "pascal,blackwell")["blackwell"], 0)
        self.assertIn("busy (process 4242)", self.output)
        self.assertIn("tqdm==4.66.3", self.sh("pascal", f"cat {PREFIX}/current/packages.txt"))
        self.assertEqual(self.sh("pascal", files), before)

    def test_a_driver_that_does_not_fit_ends_the_rollout(self):
        for name in ("first", "second"):
            self.add_host(name, GTX_1080, image(*SSH))
        self.cudaplan("generate", "ansible", "--framework", "torch")
        self.assertEqual(self.play("provision", "-e", "cudaplan_batch=1", status=2), {"first": 0, "second": 0})
        self.assertRegex(self.output, "(?s)an earlier batch had a fault.*does not drive the GPU 10de:1b80")

    def test_a_held_driver_moves_to_the_next_branch_with_its_fabric_manager(self):
        repositories.serve_apt()
        self.add_host("dgx", A100, image(*SSH))
        for file, value in {"vendor": "0x10de", "device": NVSWITCH[0], "class": NVSWITCH[1]}.items():
            self.write(f"pci/dgx/0000:02:00.0/{file}", value + "\n")
        self.write("hosts/dgx.json", facts("A100", None, "debian12", examined=["driver"]))
        self.cudaplan("generate", "ansible", "--framework", "torch")
        self.play("provision", "--tags", "driver")
        self.sh("dgx", "echo 580.178.04 >/run/loaded")
        plan = self.read("ansible/plan.yml")
        self.write("ansible/plan.yml", plan.replace('"580"', '"595"').replace("pinning-580", "pinning-595"))
        self.play("provision", "--tags", "driver")
        held = self.sh("dgx", "dpkg-query -W $(apt-mark showhold)").split()
        self.assertEqual(held[::2], ["nvidia-driver", "nvidia-fabricmanager", "nvidia-open"])
        self.assertEqual(set(held[1::2]), {"595.91.07-1"})

    def test_dnf(self):
        self.write("base.repo", repositories.serve_dnf())
        self.add_host("rocky", GTX_1080, image("dnf", "dnf-plugins-core", "rpm", "jq", "openssh-server", "python3"))
        self.sh(
            "rocky",
            "printf 'NAME=\"Rocky Linux\"\\nID=rocky\\nVERSION_ID=9.1\\nPLATFORM_ID=platform:el9\\n' >/etc/os-release;"
            "echo 'Rocky Linux release 9.1' >/etc/redhat-release; mkdir -p /etc/yum.repos.d /etc/dnf/vars;"
            "cp /work/base.repo /etc/yum.repos.d; echo 9 >/etc/dnf/vars/releasever;"
            "rm /usr/lib/python3/dist-packages/dnf-plugins/local.py /usr/bin/apt-get /etc/debian_version; rpm --initdb",
        )
        self.plan_lab()
        system = ["provision", "--skip-tags", "environments"]
        self.play(*system)
        self.sh("rocky", "echo 580.178.04 >/run/loaded")
        self.play(*system)
        self.assertEqual(self.play(*system), {"rocky": 0})
        self.assertIn("stream=580-dkms", self.sh("rocky", "cat /etc/dnf/modules.d/nvidia-driver.module"))
        self.assertIn("580.178.04", self.sh("rocky", "cat /etc/cdi/nvidia.yaml"))
        self.assertIn("cuda-drivers", self.sh("rocky", "cat /etc/dnf/plugins/versionlock.list"))
