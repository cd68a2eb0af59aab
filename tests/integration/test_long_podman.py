"""Holds doctor's verdict to what Debian's Podman and a current one do."""

import os
import unittest
from pathlib import Path

from integration.test_quick_doctor import CDI, Agreement
from support.engine import SLIM, conda_environment, debian_root, run, workspace


class WithPodman(Agreement, unittest.TestCase):
    """Debian's. Podman reads /run/cdi, so each command has a folder of the test's mounted over /run."""

    name = "podman"

    @classmethod
    def programs(cls):
        return "/usr/bin"

    @classmethod
    def setUpClass(cls):
        folder = workspace() / cls.__name__
        cls.specs = folder / "run/cdi"
        cls.specs.mkdir(parents=True)
        (folder / "containers.conf").write_text(
            '[containers]\ndefault_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]\n'
            f'[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\ntmp_dir = "{folder}/tmp"\n'
            'lock_type = "file"\n'
        )
        (folder / "storage.conf").write_text(
            f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/graph"\nrunroot = "{folder}/state"\n'
        )
        cls.wrapper = (
            "unshare",
            "--mount",
            "sh",
            "-c",
            'mount --bind "$0" /run && mount -t tmpfs none /var/lib && exec "$@"',
            folder / "run",
        )
        cls.environment = os.environ | {
            "CONTAINERS_CONF": str(folder / "containers.conf"),
            "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
            "PATH": f"{cls.programs()}:{os.environ['PATH']}:/usr/sbin",
        }
        run(
            *cls.wrapper,
            "podman",
            "import",
            "--change=ENV=PATH=/usr/bin",
            debian_root(),
            SLIM,
            env=cls.environment,
        )

    def test_a_folder_that_containers_conf_names(self):
        self.specs = workspace() / "own-specs"
        self.setUp()
        self.write_spec()
        settings = workspace() / "own.conf"
        settings.write_text(
            Path(self.environment["CONTAINERS_CONF"]).read_text() + f'cdi_spec_dirs = ["{self.specs}"]\n'
        )
        self.environment = self.environment | {"CONTAINERS_CONF": str(settings)}
        self.assertEqual(self.doctor()[0]["gpu_flag"] == CDI, self.start(CDI).returncode == 0)


class WithNewerPodman(WithPodman):
    @classmethod
    def programs(cls):
        return conda_environment("podman", "podman=5.8") / "bin"
