"""A Chromium that crawladmin has not started, as a cluster would have one."""

import contextlib
import os
import signal
import subprocess

from playwright.sync_api import sync_playwright

from jobs.browser import program
from tests.installation import eventually, free_port, listens

# It stays on loopback, where it can reach every port.
_FLAGS = (
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",  # as the manual asks
    "--disable-popup-blocking",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-features=WebRtcHideLocalIpsWithMdns,MediaRouter",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


class RemoteBrowser:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.address = f"http://127.0.0.1:{self.port}"
        self._environment = dict(os.environ)
        self.start()

    def start(self):
        own = [f"--remote-debugging-port={self.port}", f"--user-data-dir={self.folder}"]
        self.process = subprocess.Popen(
            [program.find(""), *_FLAGS, *own, "about:blank"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            env=self._environment,
        )
        eventually(lambda: listens(self.port))

    def stop(self):
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def contexts(self):
        """Those beside the default one."""
        with sync_playwright() as playwright:
            browser = playwright.chromium.connect_over_cdp(self.address, artifacts_dir=self.folder)
            session = browser.new_browser_cdp_session()
            return session.send("Target.getBrowserContexts")["browserContextIds"]
