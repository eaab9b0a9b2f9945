// The page's WebSocket. It connects to nothing: sockets.py fetches what the page has done with it,
// and brings what the server has. Runs before page.js.

const sockets = (() => {
  const [CONNECTING, OPEN, CLOSING, CLOSED] = [0, 1, 2, 3];
  const MOST_SIGNALS = 1000;
  const receivers = new Map();
  const signals = [];
  let interrupts = true;
  let count = 0;

  // `data` may be a promise.
  function signal(kind, id, data, protocols = []) {
    if (signals.length < MOST_SIGNALS) signals.push({ kind, id, data, protocols });
    if (interrupts) requests++;
  }
  const toBase64 = async (data) => {
    const bytes = new Uint8Array(await new Blob([data]).arrayBuffer());
    return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  };
  const fromBase64 = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer;

  class WebSocket extends EventTarget {
    #id = ++count;
    #state = CONNECTING;
    #protocol = "";
    #url;
    binaryType = "blob";

    constructor(address, protocols = []) {
      super();
      const url = URL.parse(address, document.baseURI);
      if (!/^(ws|http)s?:$/.test(url?.protocol) || url.hash) {
        throw new DOMException(`The URL '${address}' is invalid.`, "SyntaxError");
      }
      this.#url = url.href.replace(/^http/, "ws");
      receivers.set(this.#id, (kind, data) => this.#receive(kind, data));
      signal("open", this.#id, this.#url, [protocols ?? []].flat().map(String));
    }

    get url() { return this.#url; }
    get readyState() { return this.#state; }
    get protocol() { return this.#protocol; }
    get extensions() { return ""; }
    get bufferedAmount() { return 0; }
    get [Symbol.toStringTag]() { return "WebSocket"; }

    send(data) {
      if (this.#state === CONNECTING) {
        throw new DOMException("Still in CONNECTING state.", "InvalidStateError");
      }
      if (this.#state !== OPEN) return;
      const isBinary = data instanceof Blob || data instanceof ArrayBuffer || ArrayBuffer.isView(data);
      if (isBinary) signal("binary", this.#id, toBase64(data));
      else signal("text", this.#id, String(data).toWellFormed());
    }

    close() {
      if (this.#state >= CLOSING) return;
      this.#state = CLOSING;
      signal("close", this.#id, "");
    }

    #receive(kind, data) {
      if (kind === "close") {
        const [code, wasClean] = [Number(data), data !== "1006"];
        this.#state = CLOSED;
        receivers.delete(this.#id);
        if (!wasClean) this.dispatchEvent(new Event("error"));
        this.dispatchEvent(new CloseEvent("close", { code, wasClean }));
      } else if (kind === "open" && this.#state === CONNECTING) {
        [this.#state, this.#protocol] = [OPEN, data];
        this.dispatchEvent(new Event("open"));
      } else if (this.#state === OPEN) {
        if (kind === "binary") data = fromBase64(data);
        if (kind === "binary" && this.binaryType === "blob") data = new Blob([data]);
        this.dispatchEvent(new MessageEvent("message", { data, origin: new URL(this.#url).origin }));
      }
    }
  }

  for (const [name, value] of Object.entries({ CONNECTING, OPEN, CLOSING, CLOSED })) {
    WebSocket[name] = WebSocket.prototype[name] = value;
  }
  for (const type of ["open", "message", "error", "close"]) {
    const handlers = new WeakMap();
    Object.defineProperty(WebSocket.prototype, `on${type}`, {
      configurable: true,
      get() {
        return handlers.get(this) ?? null;
      },
      set(handler) {
        if (!handlers.has(this)) this.addEventListener(type, (event) => handlers.get(this)?.call?.(this, event));
        handlers.set(this, handler);
      },
    });
  }
  globalThis.WebSocket = WebSocket;

  return {
    get needAttention() {
      return interrupts && signals.length > 0;
    },
    // Gives the page the server's signals. Returns the page's own, and whether a socket is open.
    async exchange(received, mayInterrupt) {
      interrupts = mayInterrupt;
      for (const [kind, id, data] of received) {
        receivers.get(id)?.(kind, data);
        await nextTask();
      }
      const taken = [];
      for (const { kind, id, data, protocols } of signals.splice(0)) taken.push([kind, id, await data, protocols]);
      return [taken, receivers.size > 0];
    },
  };
})();
