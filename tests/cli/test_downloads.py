"""Downloads from a real server that misbehaves, and the cache."""

import base64
import os
import pty
import shutil
import subprocess
import time
import unittest

from support.archives import InstallTest, cudnn_files, pack, sha256, snapshot
from support.mirror import Mirror, answer, cut, stall
from support.program import BINARY

PAGE = b"<!DOCTYPE html><title>Log in</title>"


class DownloadTest(InstallTest):
    @classmethod
    def setUpClass(cls):
        cls.content = pack(cudnn_files(padding=1 << 20), form="gz")
        cls.summed = ["--sha256", sha256(cls.content)]

    def setUp(self):
        super().setUp()
        self.url = self.serve(self.content)

    def ranges(self):
        return [headers["Range"] for headers in self.mirror.headers]

    def assert_installed(self, prefix="p"):
        installed = (self.folder / prefix / "lib64/libcudnn.so").read_bytes()
        self.assertEqual(sha256(installed), sha256(cudnn_files(padding=1 << 20)["lib/libcudnn.so.8.9.7"]))


class Faults(DownloadTest):
    def test_a_cut_connection_is_resumed(self):
        self.mirror.faults = [cut(1000), cut(2000)]
        self.assertIn("the connection was cut", self.install(self.url, *self.summed, "--retries", "1").stderr)
        self.assertEqual(self.ranges(), [None, "bytes=1000-", "bytes=3000-"])
        self.assert_installed()

    def test_the_next_run_goes_on_with_or_without_a_sum(self):
        for flags in (self.summed, []):
            self.mirror.faults = [cut(5000)]
            self.refused(self.url, "next run goes on after the 4.9 KiB", *flags, "--retries", "0")
            self.install(self.url, *flags)
            self.assertEqual(self.ranges()[-1], "bytes=5000-")
            self.assert_installed()
            self.cudaplan("uninstall", "--prefix", "p")

    def test_pieces_that_do_not_belong_together_are_not_joined(self):
        for fault in (lambda h: h.send_file(ranges=False), lambda h: h.send_file(shift=-7), answer(416)):
            self.mirror.faults = [cut(5000), fault]
            self.install(self.url)
            self.assert_installed()
        self.serve(bytes(len(self.content)))
        for flags in ([], self.summed):
            shutil.rmtree(self.cache)
            self.mirror.faults = [cut(5000)]
            self.install(self.url, *flags, "--retries", "0", status=3)
            self.serve(self.content)
            self.install(self.url, *flags)

    def test_a_damaged_piece_is_downloaded_again(self):
        self.mirror.faults = [cut(5000)]
        self.install(self.url, *self.summed, "--retries", "0", status=3)
        next(self.cache.glob(f"*/partial/{self.summed[1]}")).write_bytes(bytes(5000))
        self.assertIn("do not add up", self.install(self.url, *self.summed).stderr)

    def test_a_stalled_server(self):
        self.mirror.faults = [lambda _: time.sleep(20)]
        self.refused(self.url, "stalled for 1 s", *self.summed, "--timeout", "1", "--retries", "0")
        self.mirror.faults = [stall(3, 20)]
        self.install(self.url, *self.summed, "--timeout", "1")
        self.assertEqual(self.ranges()[-1], "bytes=3-")

    def test_a_404_is_not_tried_again(self):
        self.refused(self.url + ".gone", "the server answered 404")
        self.assertEqual((len(self.mirror.requests), self.json("cache", "list")["entries"]), (1, []))

    def test_a_429_is_waited_out_and_errors_back_off(self):
        self.mirror.faults = [
            answer(429, Retry_After=1),
            answer(503, PAGE),
            answer(500, Retry_After="Sun, 06 Nov 1994 08:49:37 GMT"),
        ]
        start = time.monotonic()
        lines = [line for line in self.install(self.url).stderr.splitlines() if "trying again" in line]
        self.assertEqual([line.split()[-2] for line in lines], ["1", "1", "2"])
        self.assertGreater(time.monotonic() - start, 4)
        self.mirror.faults = [answer(429, Retry_After=86400)]
        self.refused(self.url, "left alone for 86400 s")
        self.mirror.faults = [answer(429)] * 2
        self.refused(self.url, "answered 429", "--retries", "1")

    def test_a_login_page_is_named_and_keeps_the_bytes_so_far(self):
        self.serve(PAGE, "login.html")
        self.mirror.faults = [cut(5000)]
        self.install(self.url, *self.summed, "--retries", "0", status=3)
        self.mirror.faults = [answer(302, Location="/login.html"), answer(200, PAGE, Content_Type="text/html")]
        self.refused(self.url, "a web page, probably to log in", *self.summed)
        self.install(self.url, *self.summed)
        self.assertEqual(self.ranges()[-1], "bytes=5000-")
        self.refused(self.serve(PAGE, "other.tgz"), "a web page, probably to log in")

    def test_a_wrong_sum_is_not_kept(self):
        self.refused(self.url, f"has the sha256 sum {self.summed[1]}, not 0000", "--sha256", "0" * 64)
        self.assertEqual(self.json("cache", "list")["entries"], [])

    def test_a_truncated_archive(self):
        self.serve(self.content[:-9])
        self.refused(self.url, "it is truncated")
        self.refused(self.url, "It was not used", *self.summed)
        self.serve(self.content)
        self.install(self.url)

    def test_redirects_lead_neither_to_files_nor_round(self):
        self.mirror.faults = [answer(302, Location=self.write("local", self.content).as_uri())]
        self.refused(self.url, "cannot download")
        self.mirror.faults = [answer(302, Location=self.url)] * 11
        self.refused(self.url, "redirects")


class Routes(DownloadTest):
    def test_a_proxy(self):
        proxy = Mirror(self.mirror.folder)
        self.addCleanup(proxy.close)
        self.environment["http_proxy"] = proxy.url
        self.install(self.url)
        self.assertEqual((proxy.requests, self.mirror.requests), ([self.url], []))

    def test_a_sites_own_authority(self):
        request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout both.pem -out ca.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(request.split(), cwd=self.folder, capture_output=True, check=True)
        secure = Mirror(self.mirror.folder, self.write("both.pem", self.read("both.pem") + self.read("ca.pem")))
        self.addCleanup(secure.close)
        url = self.url.replace(self.mirror.url, secure.url)
        self.refused(url, "CURL_CA_BUNDLE")
        for variable in ("SSL_CERT_FILE", "CURL_CA_BUNDLE"):
            self.environment |= {"SSL_CERT_FILE": "", variable: str(self.folder / "ca.pem")}
            self.install(url)
        secure.faults = [answer(302, Location=self.url)]
        self.refused(url, "cannot download")
        self.assertEqual(self.mirror.requests, [])

    def test_a_password_is_sent_and_never_shown_or_stored(self):
        self.mirror.faults = [cut(10)]
        done = self.install(self.url.replace("://", "://me:s3cret@") + "?token=s3cret")
        self.assertEqual(self.mirror.headers[0]["Authorization"], "Basic " + base64.b64encode(b"me:s3cret").decode())
        stored = [path.name.encode() + path.read_bytes() for path in self.folder.rglob("*") if path.is_file()]
        self.assertNotIn(b"s3cret", b"".join(stored) + (done.stdout + done.stderr).encode())

    def test_the_licence_comes_first_and_the_bar_only_on_a_terminal(self):
        leader, follower = pty.openpty()
        command = [BINARY, "install", "--archive", self.url, "--prefix", self.folder / "t"]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=follower, env=self.environment, check=True)
        self.assertRegex(
            os.read(leader, 4096),
            rb"(?s)^By installing you accept NVIDIA's licence.*Downloading.*\r\[#* *\] .* of 1.0 MiB",
        )
        os.close(leader)
        os.close(follower)
        self.assertNotIn("\x1b", self.install(self.url).stderr)


class Cache(DownloadTest):
    def test_a_second_prefix_needs_no_server_and_outlives_the_cache(self):
        self.install(self.url, *self.summed)
        self.install(self.url, *self.summed, prefix="q")
        self.assertEqual(len(self.mirror.requests), 1)
        self.assertEqual((self.folder / "q/lib64/libcudnn.so").stat().st_mode & 0o777, 0o555)
        entries = self.json("cache", "list")["entries"]
        self.assertEqual(
            [(entry["kind"], entry["name"]) for entry in entries],
            [(kind, self.url.split("/")[-1]) for kind in ("download", "unpacked")],
        )
        self.assertEqual(self.json("cache", "prune")["entries"], [])
        os.utime(entries[0]["path"], (0, time.time() - 31 * 86400))
        before = snapshot(self.cache)
        self.assertIn("Would remove 1.0 MiB", self.cudaplan("cache", "prune", "--dry-run").stdout)
        self.assertEqual(snapshot(self.cache), before)
        self.assertEqual([entry["kind"] for entry in self.json("cache", "prune")["entries"]], ["download"])
        self.cudaplan("cache", "prune", "--all")
        self.assertEqual([path.name for path in self.cache.rglob("*") if path.is_file()], ["lock"])
        self.assert_installed("q")

    def test_damage_in_the_cache_is_noticed(self):
        self.install(self.url, *self.summed)
        shared = self.folder / "p/lib64/libcudnn.so.8.9.7"
        shared.chmod(0o755)
        shared.write_bytes(bytes(shared.stat().st_size))
        self.write(self.cache / "downloads" / self.summed[1], "rot")
        self.assertIn("is damaged", self.install(self.url, *self.summed, prefix="q").stderr)
        self.assert_installed("q")

    @unittest.skipUnless(os.geteuid() == 0, "it takes root to be two users")
    def test_users_share_downloads_and_trust_only_sums(self):
        def as_user(user, *arguments):
            command = [self.folder / "cudaplan", *arguments]
            return subprocess.run(
                command,
                user=user,
                group=user,
                cwd=self.folder,
                env=self.environment,
                capture_output=True,
                text=True,
                umask=0o077,
            )

        def install(user):
            done = as_user(user, "install", "--archive", self.url, *self.summed, "--prefix", str(user))
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assert_installed(str(user))

        shutil.copy(BINARY, self.folder)
        self.cache.mkdir()
        for folder in (self.folder, self.cache):
            folder.chmod(0o1777)
        install(4001)
        install(4002)
        self.assertEqual(len(self.mirror.requests), 1)
        self.assertIn("another user's", as_user(4002, "cache", "prune", "--all").stderr)
        with (self.cache / "downloads" / self.summed[1]).open("r+b") as planted:
            planted.write(pack({"lib/libcudnn.so": b"planted"}, form="gz"))
        install(4003)
        (self.cache / "user-4004").mkdir(0o777)
        self.assertIn("not this user's own", as_user(4004, "install", "--archive", self.url, "--prefix", "x").stderr)
        self.assertIn("Permission denied", as_user(4002, "install", "--archive", self.url, "--prefix", "4001").stderr)
