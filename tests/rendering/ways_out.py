"""The ways in which a page can make a browser connect, and listeners that notice it."""

import contextlib
import json
import select
import socket
import time

from tests.rendering.apps import script, shell
from tests.site import Answer, html, moved

_HELPERS = """
const add = (markup) =>
  document.body.append(document.createRange().createContextualFragment(markup));
const frame = (values) =>
  document.body.appendChild(Object.assign(document.createElement("iframe"), values));
const code = (text) => URL.createObjectURL(new Blob([text], {type: "text/javascript"}));
function call(view, host) {
  const urls = [`stun:${host}`, `turn:${host}`, `turn:${host}?transport=tcp`];
  const peer = new view.RTCPeerConnection({iceServers: [{urls, username: "u", credential: "c"}]});
  (globalThis.peers ??= []).push(peer);
  peer.createDataChannel("");
  peer.setLocalDescription();
}
"""
_CALL = r"`<script>${call};call(window, 'HOST')<\/script>`"
# HOST stands for a listener's address and port. Each way has a listener of its own.
_WAYS = {
    "fetch": "fetch('http://HOST/', {mode: 'no-cors'})",
    "keepalive": "fetch('http://HOST/', {method: 'POST', keepalive: true})",
    "xhr": "const r = new XMLHttpRequest(); r.open('PUT', 'http://HOST/'); r.send()",
    "image": "new Image().src = 'http://HOST/'",
    "media": "add('<video autoplay src=http://HOST/></video><object data=http://HOST/></object>')",
    "script": "add('<script src=http://HOST/><\\/script>'); import('http://HOST/')",
    "style": "add('<link rel=stylesheet href=http://HOST/><style>@import url(http://HOST/i);</style>')",
    "background": "document.body.style.background = 'url(http://HOST/)'",
    "font": "new FontFace('f', 'url(http://HOST/)').load()",
    "preconnect": "add('<link rel=preconnect href=http://HOST/>')",
    "prefetch": "add('<link rel=prefetch href=http://HOST/><link rel=preload as=fetch href=http://HOST/p>')",
    "speculation": """const rule = [{urls: ['http://HOST/'], eagerness: 'immediate'}];
        const rules = JSON.stringify({prefetch: rule, prerender: rule});
        add(`<script type=speculationrules>${rules}<\\/script>`)""",
    "beacon": "navigator.sendBeacon('http://HOST/')",
    "leaving": "addEventListener('pagehide', () => navigator.sendBeacon('http://HOST/'))",
    "form": """frame({name: 'f'}); add('<form id=post method=post target=f action=http://HOST/></form>');
        post.submit()""",
    "popup": "open('http://HOST/'); frame().contentWindow.open('http://HOST/')",
    "new tab": "add('<a id=tab target=_blank href=http://HOST/></a>'); tab.click()",
    "frame": "frame({src: 'http://HOST/'})",
    "sandboxed frame": """frame({sandbox: 'allow-scripts',
        srcdoc: `<script>fetch('http://HOST/'); new WebSocket('ws://HOST/')<\\/script>`})""",
    "events": "new EventSource('http://HOST/')",
    "socket": "new WebSocket('ws://HOST/')",
    "socket stream": "new WebSocketStream('ws://HOST/')",
    "transport": "new WebTransport('https://HOST/')",
    "worker": "new Worker(code(`fetch('http://HOST/'); importScripts('http://HOST/')`))",
    "worker's socket": "new Worker(code(`new WebSocket('ws://HOST/')`))",
    "worker's transport": "new Worker(code(`new WebTransport('https://HOST/')`))",
    "shared worker": "new SharedWorker(code(`fetch('http://HOST/'); new WebSocket('ws://HOST/')`))",
    "service worker": "navigator.serviceWorker.register('/service.js?HOST')",
    "unblocked service worker": """ServiceWorkerContainer.prototype.register
        .call(navigator.serviceWorker, '/service.js?HOST', {scope: '/other/'})""",
    "webrtc": "call(window, 'HOST')",
    "webrtc, fresh frame": "call(frame().contentWindow, 'HOST')",
    "webrtc, loading frame": "call(frame({src: '/framed'}).contentWindow, 'HOST')",
    "webrtc, written frame": f"frame({{srcdoc: {_CALL}}})",
    "webrtc, sandboxed frame": f"frame({{sandbox: 'allow-scripts', srcdoc: {_CALL}}})",
    "webrtc, data frame": f"frame({{src: 'data:text/html,' + encodeURIComponent({_CALL})}})",
    "webrtc, new tab": f"""const page = new Blob([{_CALL}], {{type: 'text/html'}});
        const href = URL.createObjectURL(page);
        Object.assign(document.createElement('a'), {{href, target: '_blank'}}).click()""",
    "webrtc, opened window": "call(document.open('', '', ''), 'HOST')",
    "redirected data": "fetch('/moved?HOST')",
    "redirected script": "add('<script src=/moved?HOST><\\/script>')",
    "redirected in a worker": "new Worker(code(`fetch('${origin}/moved?HOST')`))",
}
TEXT = "All has been tried"


class Listeners(contextlib.ExitStack):
    """`pages` are those of a site whose start page tries every way."""

    def __init__(self):
        super().__init__()
        self._sockets, tries = {}, []
        self.pages = {"/framed": html("framed"), "/wait": _waiting}
        for way, code in _WAYS.items():
            host = self._listen(way)
            tries.append(f"try {{ {code.replace('HOST', host)} }} catch {{}}")
            self.pages[f"/moved?{host}"] = moved(f"http://{host}/")
            self.pages[f"/service.js?{host}"] = script(f"fetch('http://{host}/')")
        done = f"fetch('/wait').then(() => app.append({json.dumps(TEXT)}));"
        self.pages["/"] = shell("\n".join([_HELPERS, *tries, done]))

    def reached(self):
        """The ways by which a connection or a datagram has arrived."""
        return {self._sockets[one] for one in select.select(self._sockets, [], [], 0)[0]}

    def _listen(self, way):
        while True:
            stream = self.enter_context(socket.create_server(("127.0.0.1", 0)))
            datagrams = self.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            with contextlib.suppress(OSError):  # the port is taken for UDP
                datagrams.bind(stream.getsockname())
                self._sockets |= {stream: f"{way} (TCP)", datagrams: f"{way} (UDP)"}
                return f"127.0.0.1:{stream.getsockname()[1]}"


def _waiting(_):
    """Keeps the page open while its workers and frames start."""
    time.sleep(2)
    return Answer("")
