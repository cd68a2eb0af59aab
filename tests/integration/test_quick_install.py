"""`cudaplan install` and `bundle` with real micromamba and uv, as a user without root in a clean container."""

import json
import shutil

from integration.builds import BuildTest, StandInTorchTest


class Bundles(StandInTorchTest):
    def test_a_bundle_is_checked_and_needs_no_network(self):
        self.use(["torchvision"])
        made = json.loads(self.with_cudaplan("cudaplan bundle --os centos7 -o whole --json 2>/dev/null"))
        self.assertEqual((made["file"], made["glibc"], made["notes"]), ("whole", "2.17", []))
        self.assertIn("PyTorch 2.5.1", made["what"])
        (self.folder / "cudaplan.yaml").unlink()
        with open(shutil.copy(self.folder / "whole", self.folder / "flipped"), "r+b") as file:
            file.seek(made["size"] // 2)
            file.write(b"not what was here")
        self.assertIn("does not have its sum", self.offline("cudaplan install --bundle flipped --prefix p", 3))
        self.offline("head -c 20M whole >/tmp/cut; cudaplan install --bundle /tmp/cut --prefix p", 3)
        self.assertFalse((self.folder / "p").exists())
        self.offline(f"cudaplan install --bundle whole --sha256 {made['sha256']} --prefix p")
        self.assertEqual({file.read_text() for file in self.folder.glob("p/current/**/helper-*/INSTALLER")}, {"uv"})
        self.offline("rm whole; . p/activate; python -c 'import helper, torchvision'; pip check")


class NvidiasInstaller(BuildTest):
    def test_a_host_without_libxml2_is_refused_only_where_the_installer_needs_it(self):
        """The mirror has no installer, so an install that is not refused fails at its download."""
        for framework, is_refused in (("tensorflow==1.15", False), ("tensorflow==2.1", True)):
            self.write("cudaplan.yaml", f"framework: {framework}\ncuda_source: archives\n")
            self.cudaplan("generate", "bash")
            for command in ("./install.sh --prefix p", "cudaplan install --prefix p"):
                with self.subTest(framework=framework, command=command):
                    earlier = len(self.mirror.requests)
                    output = self.with_cudaplan(command, 1 if is_refused else 3)
                    self.assertEqual("needs libxml2.so.2" in output, is_refused, output)
                    is_asked_for = any("cuda_10." in path for path in self.mirror.requests[earlier:])
                    self.assertEqual(is_asked_for, not is_refused)
