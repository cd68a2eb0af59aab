"""Builds what cudaplan generates, in real containers, and runs the sample project in the result."""

import json
import shlex
import shutil
import zipfile
from pathlib import Path

from support import engine
from support.program import ProgramTest

USER = 4321  # Neither root nor the image's own user.
ROOM_FOR_ONE_TEST = 40 * 2**30
AWKWARD = """it's "$(touch /workspace/ran)" `touch /workspace/ran` ${HOME} \\ <<END # {{name}} !x 꽃 \\"""

# Loads each library by name, as the framework would, and then cuDNN's version.
LOAD = """\
import ctypes, sys
loaded = [ctypes.CDLL(name) for name in sys.argv[1:]]
loaded[-1].cudnnGetVersion.restype = ctypes.c_size_t
print("cudnn", loaded[-1].cudnnGetVersion())
"""


def user_home():
    """The home folder of USER in every container, which holds that user's caches."""
    home = engine.workspace() / "user-home"
    home.mkdir(exist_ok=True)
    home.chmod(0o777)
    return home


class BuildTest(ProgramTest):
    assumed = "gcc g++ cc c++"  # Spares each PyTorch stack the download of Triton's compilers.

    def setUp(self):
        super().setUp()
        self.docker, self.mirror = engine.docker(), engine.mirror()
        self.addCleanup(self.make_room)
        self.folder.chmod(0o777)
        shutil.copy(Path(__file__).parent / "project/train.py", self.folder)

    def make_room(self):
        """The caches spare later tests their downloads, so they stay until the disk runs short."""
        self.docker("image", "prune", "--force")
        if shutil.disk_usage(engine.workspace()).free < ROOM_FOR_ONE_TEST:
            self.docker("builder", "prune", "--all", "--force")
            shutil.rmtree(user_home())

    def edit_lock(self, change):
        """Lets a stand-in take the place of a download that cannot be had here."""
        self.cudaplan("lock", "--offline")
        lock = json.loads(self.read("cudaplan.lock"))
        for stack in lock["stacks"]:
            change(stack)
        self.write("cudaplan.lock", json.dumps(lock))

    def build_image(self, check=True):
        self.cudaplan("generate", "dockerfile")
        mirrors = [f"--build-arg={name}={url}" for name, url in self.mirror.variables().items()]
        self.addCleanup(self.docker, "rmi", "--force", "under-test", check=False)
        return self.docker(
            "build", "--network=host", "--progress=plain", *mirrors, "-t", "under-test", self.folder, check=check
        )

    def layers_up_to(self, words):
        """The digests of the image's layers, from its base to the first whose instruction has these words."""
        history = self.docker("history", "--no-trunc", "--format={{.CreatedBy}}", "under-test").stdout.splitlines()
        with_layer = [line for line in reversed(history) if line.startswith(("RUN", "COPY", "WORKDIR"))]
        count = next(number for number, line in enumerate(with_layer, 2) if words in line)  # The base has one.
        return json.loads(self.docker("inspect", "under-test").stdout)[0]["RootFS"]["Layers"][:count]

    def in_image(self, *command, user=USER, check=True):
        mount = f"--volume={self.folder}:/workspace"
        return self.docker(
            "run", "--rm", "--network=none", f"--user={user}:{user}", mount, "under-test", *command, check=check
        )

    def in_clean_container(self, script, *options, image=engine.SLIM, check=True, network="host"):
        """As a user without root, in a container that holds only Debian's base system and curl."""
        mirrors = [f"--env={name}={url}" for name, url in self.mirror.variables().items()]
        mirrors.append(f"--env=CUDAPLAN_ASSUME_INSTALLED={self.assumed}")
        return self.docker(
            *[
                "run",
                "--rm",
                f"--network={network}",
                f"--user={USER}:{USER}",
                "--env=HOME=/home/user",
                "--workdir=/workspace",
            ],
            *[f"--volume={self.folder}:/workspace", f"--volume={user_home()}:/home/user", *mirrors, *options, image],
            *["bash", "-ec", script],
            check=check,
        )

    def with_cudaplan(self, script, status=0, options=(), **more):
        done = self.in_clean_container(script, *engine.program(), *options, check=False, **more)
        self.assertEqual(done.returncode, status, f"{script}\n{done.stdout[-5000:]}")
        return done.stdout

    def offline(self, script, status=0):
        """With no network, and no cache."""
        return self.with_cudaplan(f"export HOME=/tmp; {script}", status, network="none")

    def install(self, *options, check=True, **more):
        self.cudaplan("generate", "bash")
        return self.in_clean_container("./install.sh --prefix 'my env'", *options, check=check, **more)

    def activated(self, *command, options=(), **more):
        return self.in_clean_container(f"source 'my env/activate'; {shlex.join(command)}", *options, **more)

    def assert_trained(self, version):
        result = json.loads(self.read("result.json"))
        self.assertEqual((result["version"].split("+")[0], result["uid"]), (version, USER))
        self.assertAlmostEqual(result["prediction"], 4, delta=0.2)
        self.assertEqual((self.folder / "result.json").stat().st_uid, USER)
        (self.folder / "result.json").unlink()


class StandInTorchTest(BuildTest):
    """PyTorch's own indexes cannot be reached, so small wheels of the same names stand in for theirs."""

    def add_wheel(self, name, version, code="", needs=(), index="cu118"):
        path = self.mirror.path(f"pytorch/{index}/{name}/{name}-{version}-py3-none-any.whl")
        info = f"{name}-{version}.dist-info"
        requires = "".join(f"Requires-Dist: {need}\n" for need in needs)
        with zipfile.ZipFile(path, "w") as wheel:
            wheel.writestr(f"{name}/__init__.py", f"__version__ = '{version}'\n{code}")
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
        self.addCleanup(path.unlink, missing_ok=True)
        return path

    def setUp(self):
        super().setUp()
        self.torch_code = "class version: cuda = '11.8'\nclass _C: pass\nclass backends:\n class cudnn: version = int\n"
        self.add_wheel("torch", "2.5.1+cu118", self.torch_code)
        self.add_wheel("torchvision", "0.20.1+cu118", needs=["torch==2.5.1"])

    def use(self, needs):
        wheel = self.add_wheel("helper", "1.0", needs=needs)
        self.write("requirements.txt", wheel.name + "\n")
        self.write(wheel.name, wheel.read_bytes())
        profile = {
            "framework": "torch==2.5.1+cu118",
            "packages": {"requirements": "requirements.txt"},
            "env": {"AWKWARD": AWKWARD},
        }
        self.write("cudaplan.yaml", json.dumps(profile, ensure_ascii=False))
