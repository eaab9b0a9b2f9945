"""Finding the browser, and the options that it is started with."""

import contextlib
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

import psutil

VARIABLE = "CRAWLADMIN_BROWSER"
_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
# Nobody sees the toolbar's own pages. They, a spare process and a new frame for each page would
# take two fifths of a rendering's processor time.
_COSTLY_FEATURES = (
    "InitialWebUI,PreloadTopChromeWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    "SpareRendererForSitePerProcess,RenderDocument"
)
# Chromium heeds only the last list of features, so ours repeats those that Playwright switches off.
_PLAYWRIGHTS_FEATURES = (
    "AimEnabled,AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,"
    "DestroyProfileOnBrowserClose,HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,LensOverlay,"
    "MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch,"
    "SuppressFullscreenFromUnfocusedView,ThirdPartyStoragePartitioning"
)
FEWER_FEATURES = f"--disable-features={_COSTLY_FEATURES},{_PLAYWRIGHTS_FEATURES}"
_FLAGS = (
    FEWER_FEATURES,
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-gpu",
    "--blink-settings=imagesEnabled=false",
    "--js-flags=--max-old-space-size=512",
)
# The flag above limits a page's objects, but not its buffers.
_MOST_BYTES_A_PAGE = 2 * 2**30
# The worker's other variables may hold secrets.
_PASSED_ON = ("PATH", "HOME", "LANG", "LC_", "TZ", "XDG_", "FONTCONFIG_", "LD_", "CHROME")

# Nothing can listen on port 0. So whatever the caller is not asked for goes nowhere, even in a
# remote browser, which gets none of the flags.
NO_NETWORK = {"server": "http://127.0.0.1:0", "bypass": "<-loopback>"}


def is_remote(setting: str) -> bool:
    return setting.startswith(("http://", "https://", "ws://", "wss://"))


def find(setting: str) -> str | None:
    """The browser's path or address. `setting` is the value of the variable."""
    if is_remote(setting):
        return setting
    if setting == "none":
        return None
    return next(filter(None, map(shutil.which, [setting] if setting else _NAMES)), None)


def problem(setting: str) -> str:
    """Why there is no browser, and what to do about it. "" if there is one."""
    if find(setting):
        return ""
    if setting == "none":
        return f"The browser is switched off, since {VARIABLE} is none."
    if any(sign in setting for sign in ":?@"):  # a mistyped address may hold a token
        return f"{VARIABLE} is no program, nor an address that begins with http(s):// or ws(s)://."
    if setting:
        return f"{VARIABLE} names “{setting}”, which is no program on this machine."
    return (
        "No browser is installed. Install Chromium or Chrome (on Debian: apt install chromium), "
        f"or set {VARIABLE}."
    )


def has_sandbox() -> bool:
    return os.geteuid() != 0  # as root, Chromium refuses to start with it


def launch_options(path: str, folder: Path) -> dict[str, Any]:
    """The browser writes only in `folder`. Its reports of crashes would hold parts of pages."""
    variables = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
    return {
        "executable_path": path,
        "args": list(_FLAGS),
        "chromium_sandbox": has_sandbox(),
        "env": variables | dict.fromkeys(("TMPDIR", "BREAKPAD_DUMP_LOCATION"), str(folder)),
        "proxy": NO_NETWORK,
        "handle_sigint": False,  # Ctrl-C is for the worker, which still has to save
    }


def limit_memory(profile: Path) -> None:
    """Limits the processes that pages will get, which the browser's zygotes fork. Only on Linux."""
    if sys.platform != "linux":
        return
    with contextlib.suppress(OSError, ValueError, psutil.Error):
        browser = int(str((profile / "SingletonLock").readlink()).rpartition("-")[2])
        for process in psutil.Process(browser).children(recursive=True):
            with contextlib.suppress(OSError, psutil.Error):
                if re.search("--type=(zygote|renderer)", " ".join(process.cmdline())):
                    process.rlimit(psutil.RLIMIT_DATA, (_MOST_BYTES_A_PAGE,) * 2)
