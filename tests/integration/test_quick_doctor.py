"""Holds doctor's verdict to what real engines do. Only the GPU is a stand-in: a script named nvidia-smi."""

import functools
import json
import os
import subprocess
import time
import unittest

from support.engine import SLIM, Docker, debian_packages, debian_root, newer_dockerd, run, workspace
from support.hosts import DAEMON_JSON, Tree, cdi_spec, printing, smi_table, write_tool
from support.program import BINARY

GPUS, CDI = "--gpus all", "--device nvidia.com/gpu=all"
RUNTIME = "--runtime=nvidia"


@functools.cache
def stand_ins():
    listing = printing("GPU 0: NVIDIA GeForce RTX 3080 (UUID: GPU-1)\n")
    return write_tool(
        workspace() / "gpu", "nvidia-smi", f'[ "$1" = -L ] && {{ {listing}; }}\n{printing(smi_table())}'
    ).parent


class Agreement:
    """What both engines must show. A subclass sets `name`, `specs`, `environment` and `wrapper`."""

    wrapper = ()

    def setUp(self):
        self.specs.mkdir(parents=True, exist_ok=True)
        for spec in self.specs.iterdir():
            spec.unlink()

    def command(self, *arguments):
        environment = self.environment | {"PATH": f"{stand_ins()}:{self.environment['PATH']}"}
        return subprocess.run(
            [*self.wrapper, *arguments], env=environment, capture_output=True, text=True, cwd=workspace()
        )

    def start(self, flag):
        return self.command(self.name, "run", "--rm", "--network", "none", *flag.split(), SLIM, "true")

    def doctor(self, *flags):
        report = json.loads(self.command(BINARY, "doctor", "--json", "--engine", self.name, *flags).stdout)
        return report, {check["id"]: check for check in report["checks"]}

    def write_spec(self, name="nvidia.yaml", mounts=(), node="/dev/null", **options):
        mounts = [(stand_ins() / "nvidia-smi", "/usr/bin/nvidia-smi"), *mounts]
        (self.specs / name).write_text(cdi_spec(mounts=mounts, node=node, **options))

    def assert_both_fail(self, check, cause):
        self.assertNotEqual(self.start(CDI).returncode, 0)
        report, checks = self.doctor("--run")
        self.assertEqual((report["ok"], report["gpu_flag"]), (False, None))
        self.assertEqual((checks[check]["status"], checks[check]["cause"]), ("fail", cause), report)

    def test_no_toolkit(self):
        self.assert_both_fail("toolkit.installed", "container-toolkit-missing")

    def test_a_fresh_spec(self):
        self.write_spec()
        report, _ = self.doctor()
        self.assertEqual((report["ok"], report["gpu_flag"]), (True, CDI), report)
        self.assertEqual(self.start(CDI).returncode, 0)
        check = self.doctor("--run")[1][f"{self.name}.run"]
        self.assertEqual(check["status"], "pass", check)

    def test_a_library_that_is_gone(self):
        self.write_spec(mounts=[str(workspace() / "libcuda.so.550.54.14")])
        self.assert_both_fail("cdi.fresh", "cdi-unresolvable")

    def test_a_device_that_is_gone(self):
        self.write_spec(node="/dev/nvidia-gone")
        self.assert_both_fail("cdi.fresh", "cdi-unresolvable")

    def test_a_malformed_spec(self):
        (self.specs / "nvidia.yaml").write_text("cdiVersion: 0.5.0\nkind: nvidia.com/gpu\ndevices: [\n")
        self.assert_both_fail("cdi.readable", "cdi-unresolvable")

    def test_two_specs(self):
        self.write_spec()
        self.write_spec("copy.yaml")
        self.assert_both_fail("cdi.unique", "cdi-duplicate")

    def test_a_spec_of_version_0_7(self):
        self.write_spec(version="0.7.0")
        self.assertEqual(self.doctor()[0]["gpu_flag"] == CDI, self.start(CDI).returncode == 0)

    def test_run_finds_what_the_files_do_not_show(self):
        (self.specs / "nvidia.yaml").write_text(cdi_spec(mounts=[], node="/dev/null"))
        report, checks = self.doctor("--run")
        self.assertEqual((checks[f"{self.name}.run"]["status"], report["gpu_flag"]), ("fail", None))


class WithDocker(Agreement, unittest.TestCase):
    name = "docker"

    @classmethod
    def setUpClass(cls):
        cls.specs = workspace() / "docker-specs"
        cls.specs.mkdir()
        settings = json.dumps({"features": {"cdi": True}, "cdi-spec-dirs": [str(cls.specs)]})
        engine = Docker("with-cdi", settings, newer_dockerd())
        engine.add_base(SLIM)
        cls.environment = engine.environment

    def test_the_other_flags_fail_as_doctor_says(self):
        self.write_spec()
        self.assertIn("could not select device driver", self.start(GPUS).stderr)
        self.assertIn("invalid runtime name", self.start(RUNTIME).stderr)
        self.assertEqual(self.doctor()[1]["toolkit.installed"]["status"], "warn")

    def test_a_hook_that_came_after_the_daemon(self):
        hook = newer_dockerd().with_name("nvidia-container-runtime-hook")
        self.addCleanup(hook.unlink)
        time.sleep(3)
        write_tool(hook.parent, hook.name, "exit 0")
        report, checks = self.doctor()
        self.assertEqual((checks["docker.gpus"]["cause"], report["gpu_flag"]), ("docker-restart-needed", None))
        self.assertIn("could not select device driver", self.start(GPUS).stderr)

        restarted = Docker("restarted", "{}", newer_dockerd())
        restarted.add_base(SLIM)
        self.environment = restarted.environment
        self.assertEqual((self.doctor()[0]["gpu_flag"], self.start(GPUS).returncode), (GPUS, 0))

    def test_a_user_without_the_socket(self):
        program = workspace() / "cudaplan"
        program.write_bytes(BINARY.read_bytes())
        program.chmod(0o755)
        done = self.command(
            "setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", program, "doctor", "--json"
        )
        checks = {check["id"]: check for check in json.loads(done.stdout)["checks"]}
        self.assertEqual(checks["docker.engine"]["cause"], "engine-permission-denied")

    def test_an_images_requirement_is_read_from_the_engine(self):
        self.command("docker", "import", "--change=ENV NVIDIA_REQUIRE_CUDA=cuda>=13.2", debian_root(), "lab/new")
        self.assertEqual(self.doctor("--image", "lab/new")[1]["image.fits"]["cause"], "image-needs-newer-driver")

    def test_daemon_json_is_judged_as_dockerd_judges_it(self):
        for text in (
            "{}", "", "\ufeff{}", '{"features": {"cdi": true}}', '{"runtimes": {"nvidia": {"path": "x"}}}',
            "[]", '{"debug": true,}', "// no\n{}", '{"runtime": {}}', '{"runtime": {"nvidia": {}}}',
            '{"default_runtime": "runc"}',
            '{"features": {"cdi": "true"}}', '{"runtimes": []}', '{"runtimes": {"nvidia": "x"}}',
        ):  # fmt: skip
            tree = Tree(workspace() / "tree").put(DAEMON_JSON, text)
            valid = (
                run(newer_dockerd(), "--validate", "--config-file", tree.root / DAEMON_JSON, check=False).returncode
                == 0
            )
            self.assertEqual(
                self.doctor("--root", tree.root)[1]["docker.settings"]["status"], "pass" if valid else "fail", text
            )

    def test_a_key_that_only_dockerd_can_refuse(self):
        self.environment = self.environment | {"DOCKER_HOST": f"unix://{workspace()}/run/user/1/docker.sock"}
        self.environment["XDG_CONFIG_HOME"] = str(Tree(workspace() / "tree").daemon_json({"colour": 1}).root / "etc")
        checks = self.doctor()[1]
        self.assertIn("colour", checks["docker.settings"]["evidence"])
        self.assertEqual(checks["docker.engine"]["blocked_by"], "docker.settings")


class RealNvidiaSmi(unittest.TestCase):
    def test_without_a_driver(self):
        root = debian_packages("nvidia", "bookworm non-free", "nvidia-smi", "libnvidia-ml1")
        environment = os.environ | {"PATH": f"{root}/usr/lib/nvidia/current:{os.environ['PATH']}"}
        for libraries, code, cause in [
            (f"{root}/usr/lib/x86_64-linux-gnu/nvidia/current", "driver-not-loaded", "driver-not-loaded"),
            ("", "library-missing", "driver-libraries-missing"),
        ]:
            facts, report = (
                json.loads(
                    run(BINARY, command, "--json", env=environment | {"LD_LIBRARY_PATH": libraries}, check=False).stdout
                )
                for command in ("probe", "doctor")
            )
            driver = facts["driver"]
            self.assertEqual((driver["error"]["code"], driver["version"], driver["cuda"]), (code, None, None))
            self.assertIn(cause, [check["cause"] for check in report["checks"] if check["status"] == "fail"])
