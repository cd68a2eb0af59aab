"""`probe` on trees and on pasted text."""

import json
import os
import random
import re

from support.hosts import DRIVER, LIBRARIES, Tree, cdi_spec, docker_info, smi_table
from support.program import ProgramTest

NVCC = "Cuda compilation tools, release 11.6, V11.6.124\n"
LSPCI = "01:00.0 VGA compatible controller: NVIDIA Corporation GA102 [GeForce RTX 3080] (rev a1)\n"
UUID = "GPU-1b2c3d4e-aaaa-bbbb-cccc-0123456789ab"


def cudnn_header(major, minor, patch):
    return f"#define CUDNN_MAJOR {major}\n#define CUDNN_MINOR {minor}\n#define CUDNN_PATCHLEVEL {patch}\n"


class Trees(ProgramTest):
    def setUp(self):
        super().setUp()
        self.tree = Tree(self.folder / "root")

    def probe(self, *flags):
        return self.json("probe", "--root", "root", *flags)

    def test_a_server(self):
        self.tree.put(f"{LIBRARIES}/libc.so.6", b"\x7fELF\0GNU C Library (Ubuntu) stable release version 2.39.\n\0")
        facts = self.probe()
        self.assertEqual((facts["name"], facts["arch"]), ("gpu-03", "x86_64"))
        self.assertEqual([facts["os"][key] for key in ("id", "glibc", "secure_boot")], ["ubuntu24.04", "2.39", False])
        driver = [
            facts["driver"][key] for key in ("version", "library_version", "module_flavor", "cuda", "branch_cuda")
        ]
        self.assertEqual(driver, [DRIVER, DRIVER, "open", None, "13.0"])
        self.assertEqual([(engine["name"], engine["version"]) for engine in facts["engines"]], [("docker", "27.5.1")])

    def test_gpus_without_a_driver(self):
        self.tree.no_driver().gpu("1aef", slot=2, kind="0x040300").gpu("ffff", slot=3, bound=None, kind="0x030200")
        facts = self.probe()
        seen = [(gpu["model"], gpu["compute_capability"], gpu["pci_id"]) for gpu in facts["gpus"]]
        self.assertEqual(seen, [("GeForce RTX 3080", "8.6", "10de:2206"), (None, None, "10de:ffff")])
        self.assertIsNone(facts["driver"]["version"])

    def test_wsl2_keeps_its_distribution(self):
        self.tree.wsl2()
        self.assertEqual([self.probe()["os"][key] for key in ("id", "base")], ["wsl2", "ubuntu24.04"])

    def test_toolkits_are_known_by_their_files_and_counted_once(self):
        self.tree.put("usr/local/cuda-11.8/version.json", '{"cuda": {"version": "11.8.20220929"}}')
        self.tree.put("usr/local/cuda-10.2/version.txt", "CUDA Version 10.2.89\n")
        self.tree.put("usr/local/cuda-12.1/doc/left-over").link("usr/local/cuda", "/usr/local/cuda-11.8")
        self.tree.put("opt/cuda/targets/x86_64-linux/lib/libcudart.so.12.4.127")
        self.tree.put("usr/bin/nvcc").put("usr/include/cuda.h", "#define CUDA_VERSION 11050\n")
        self.assertEqual(
            {toolkit["path"]: (toolkit["version"], toolkit["update"]) for toolkit in self.probe()["toolkits"]},
            {
                "/usr/local/cuda-11.8": ("11.8", None),
                "/usr/local/cuda-10.2": ("10.2", None),
                "/opt/cuda": ("12.4", None),
                "/usr": ("11.5", None),
            },
        )

    def test_every_cudnn(self):
        self.tree.put(f"{LIBRARIES}/libcudnn.so.9.1.0").link(f"{LIBRARIES}/libcudnn.so.9", "libcudnn.so.9.1.0")
        self.tree.put("usr/local/cuda/lib64/libcudnn.so.8").put(
            "usr/local/cuda/include/cudnn_version.h", cudnn_header(8, 1, 1)
        )
        self.assertEqual([cudnn["version"] for cudnn in self.probe()["cudnn"]], ["9.1.0", "8.1.1"])

    def test_links_stay_inside_the_tree(self):
        outside = self.write("outside", "ID=outside\nNAME=Outside\n")
        for target in (outside, "../../outside", "../../../../../../.." + str(outside), "os-release"):
            self.tree.link("etc/os-release", target)
            self.assertIsNone(self.probe()["os"]["distribution"], target)
        self.tree.put("outside", "ID=debian\nVERSION_ID=12\n").link("etc/os-release", "/outside")
        self.assertEqual(self.probe()["os"]["id"], "debian12")

    def test_nothing_in_a_tree_is_run_or_waited_for(self):
        for name in ("nvidia-smi", "docker", "nvcc", "nvidia-ctk", "podman", "rpm"):
            self.tree.put(f"usr/bin/{name}", f"#!/bin/sh\ntouch {self.folder}/ran\n").chmod(f"usr/bin/{name}", 0o755)
        os.mkfifo(self.tree.remove("etc/docker/daemon.json").root / "etc/docker/daemon.json")
        self.assertIn("not a regular file", self.probe()["engines"][0]["file"]["fault"])
        self.assertFalse((self.folder / "ran").exists())

    def test_redact(self):
        self.tree.rootless().put("home/ada/.config/docker/daemon.json", "{").spec(mounts=["/home/ada/my libs/libx.so"])
        said = smi_table(processes=[(77, "/home/ada/secret.py")]) + f"GPU 0: NVIDIA GeForce RTX 3080 (UUID: {UUID})\n"
        self.write("said.txt", said + "Cannot connect to the Docker daemon at tcp://10.1.2.3:2375 on gpu-03.\n")
        private = ("gpu-03", "ada", "secret", UUID[4:12], "10.1.2.3", "libs/")
        for command in ("probe", "doctor"):
            for form in ([], ["--json"]):
                arguments = (command, "--root", "root", "--from", "said.txt", *form)
                self.assertIn("ada", self.cudaplan(*arguments, status=None).stdout)
                shown = self.cudaplan(*arguments, "--redact", status=None).stdout
                self.assertEqual([word for word in private if re.search(rf"\b{word}", shown)], [], shown)
                self.assertIn("RTX 3080", shown)
        self.write("host.json", self.cudaplan("probe", "--root", "root", "--redact", "--json").stdout)
        self.assertEqual(self.resolve("torch==2.5.1", host="host.json")["warnings"], [])


class Pasted(ProgramTest):
    def pasted(self, text):
        self.write("pasted.txt", text)
        return self.json("probe", "--from", "pasted.txt")

    def test_the_drivers_cuda_is_told_from_the_toolkits(self):
        facts = self.pasted(f"$ nvidia-smi\n{smi_table('535.104.05', '12.2')}$ nvcc -V\n{NVCC}$ lspci\n{LSPCI}")
        self.assertEqual((facts["driver"]["cuda"], facts["toolkits"][0]["version"]), ("12.2", "11.6"))
        self.assertEqual([gpu["name"] for gpu in facts["gpus"]], ["NVIDIA GeForce RTX 3080"])
        text = " ".join(self.cudaplan("probe", "--from", "pasted.txt").stdout.split())
        self.assertRegex(text, "up to 12.2.* It is not an installed toolkit.*CUDA toolkit 11.6: an installed toolkit")
        self.assertIsNone(self.pasted(NVCC)["driver"]["cuda"])

    def test_what_pasting_does_to_text_changes_nothing(self):
        text = smi_table() + NVCC + docker_info() + "\n"
        clean = self.pasted(text)
        for changed in (
            "".join("> " + line for line in text.splitlines(True)),
            "Hi, it says:\n```\n" + text.replace("  ", " \u00a0") + "```\nAny idea?",
            "\x1b[32mada@lab\x1b[0m:~$ nvidia-smi\r\n" + text.replace("\n", " \r\n"),
            text.replace("\n", "\r\n").encode("utf-16"),
            b"C:\\Users\\J\x81rgen>nvidia-smi\r\n" + text.encode(),
        ):
            self.assertEqual(self.pasted(changed), clean, changed)

    def test_the_other_forms_of_nvidia_smi(self):
        for text, driver in [
            (
                f"GPU 0: Tesla T4 (UUID: {UUID})\n  MIG 1g.5gb Device 0: (UUID: MIG-1)\nGPU 1: Tesla T4 (UUID: GPU-2)",
                None,
            ),
            ("name, driver_version\nTesla T4, 566.14\nTesla T4, 566.14\nuser@host:~$", "566.14"),
            ("Tesla T4, 535.104.05, 15360 MiB\nTesla T4, 535.104.05, 15360 MiB\n", "535.104.05"),
            ("0, Tesla T4, 450.00\n1, Tesla T4, 450.00\n", None),
        ]:
            facts = self.pasted(text)
            self.assertEqual([gpu["compute_capability"] for gpu in facts["gpus"]], ["7.5", "7.5"], text)
            self.assertEqual(facts["driver"]["version"], driver)

    def test_a_mig_devices_memory_is_not_the_gpus(self):
        log = ["GPU 00000000:07:00.0", "    Product Name : NVIDIA A100", "    MIG Device", "        FB Memory Usage"]
        log += ["            Total : 4864 MiB", "    FB Memory Usage", "        Total : 40960 MiB"]
        for indent in ("", "    "):
            gpu = self.pasted("".join(f"{indent}{line}\n" for line in log))["gpus"][0]
            self.assertEqual(gpu["memory_total_mib"], 40960)

    def test_a_name_that_was_cut_short_is_not_guessed(self):
        for name, capability in [
            ("NVIDIA GeForce ...", None),
            ("NVIDIA A10...", None),
            ("NVIDIA GeForce RTX 9990", None),
            ("GeForce GTX 106...", "6.1"),
            ("Orin (nvgpu)", "8.7"),
        ]:
            self.assertEqual(self.pasted(smi_table(gpus=[name]))["gpus"][0]["compute_capability"], capability, name)

    def test_a_driver_after_the_catalog_has_no_known_ceiling(self):
        self.assertIsNone(self.pasted(smi_table("710.10", "ERR!"))["driver"]["branch_cuda"])

    def test_text_without_known_output(self):
        for text in (
            "",
            "nvidia-smi: command not found\n",
            "NVIDIA driver 535 is great\nname\n",
            '{"a": 1}',
            b"\0\xff" * 99,
        ):
            self.write("pasted.txt", text)
            self.assertIn(
                "pasted.txt: error: this holds no output",
                self.cudaplan("probe", "--from", "pasted.txt", status=2).stderr,
            )
        self.cudaplan("probe", "--from", "-", stdin=" " * 5_000_000 + NVCC, status=2)

    def test_long_lists_end_in_time(self):
        self.assertEqual(
            len(self.pasted("".join(NVCC.replace("11.6,", f"{i}.6,") for i in range(70_000)))["toolkits"]), 1024
        )
        for entries in ([{}] * 900_000, {f"k{i}": 1 for i in range(250_000)}):
            self.assertIn(
                "more than 10000 entries", self.pasted(json.dumps({"features": entries}))["engines"][0]["file"]["fault"]
            )

    def test_damaged_text_never_crashes_or_invents_a_version(self):
        chance = random.Random(int(os.environ.get("SEED", "3")))
        whole = smi_table(processes=[(7, "python")]) + NVCC + LSPCI + docker_info() + "\n" + cdi_spec()
        for _ in range(60):
            lines = [line for line in whole.splitlines() if chance.random() < 0.8]
            start = chance.randrange(len(lines))
            lines[start] = lines[start][: chance.randrange(len(lines[start]) + 1)]
            self.write("pasted.txt", "\n".join(lines))
            done = self.cudaplan("doctor", "--from", "pasted.txt", status=None)
            self.assertIn(done.returncode, (0, 1, 2), done.stderr)
            facts = json.loads(self.cudaplan("probe", "--from", "pasted.txt", "--json", status=None).stdout)
            self.assertIn(facts.get("driver", {}).get("version"), (None, DRIVER), lines)

    def test_a_header_that_is_cut_inside_a_number(self):
        header = smi_table().splitlines()[1]
        for end in ("580.95.05      Driver Version: 580.9", "580.95.05      Driver Version: 580.95"):
            self.assertIsNone(self.pasted(header[: header.index(end) + len(end)])["driver"]["version"])
