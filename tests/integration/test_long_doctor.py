"""Holds doctor's verdict to a current Podman too."""

from integration import test_quick_doctor
from support.engine import conda_environment


class WithNewerPodman(test_quick_doctor.WithPodman):
    @classmethod
    def programs(cls):
        return conda_environment("podman", "podman=5.8") / "bin"
