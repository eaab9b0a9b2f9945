// Runs before a page's own scripts, after clock.js. tab.py calls the functions at the end.

const HORIZON = 5000; // timers fire up to this many milliseconds after the page has opened
const AFTER_A_SCROLL = 1000;
const LONGEST_HORIZON = 30000; // for a page that still says that it is loading
const MOST_FRAMES = 60; // of changes in a row, after which they count as an animation
const MOST_SCROLLS = 200;
const MOST_GROWTHS = 25; // some pages load more for ever
const FEWEST_ROWS = 5; // of a list that keeps only the rows in view
const MOST_ROWS = 20000;

// These connect by themselves, past every request that can be held.
for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"]) {
  delete globalThis[name];
}

let changes = 0;
let requests = 0;
const shadowRoots = [];
const opened = [];
let hasScrolled = false;
const droppedRows = [];

const observer = new MutationObserver((records) => {
  changes++;
  for (const { target, removedNodes } of hasScrolled ? records : []) {
    for (const row of removedNodes) if (droppedRows.length < MOST_ROWS) droppedRows.push([target, row]);
  }
  const isScript = (node) => node.nodeName === "SCRIPT" && node.src;
  if (records.some((record) => [...record.addedNodes].some(isScript))) requests++;
});
const watch = (root) => observer.observe(root, { childList: true, characterData: true, subtree: true });
watch(document);

function after(owner, name, note) {
  owner[name] = new Proxy(owner[name], {
    apply(target, self, values) {
      const result = Reflect.apply(target, self, values);
      note(result);
      return result;
    },
  });
}
after(globalThis, "fetch", () => requests++);
after(XMLHttpRequest.prototype, "send", () => requests++);
after(Element.prototype, "attachShadow", (root) => {
  shadowRoots.push(root); // a closed one cannot be found later
  watch(root);
});
globalThis.open = (address) => (opened.push(String(address ?? "")), null);

// The browser does this work on other threads, and the page seems idle meanwhile.
let tasksUnderWay = 0;
let framesLeftForTasks = 300; // one of them may never end
function track(promise) {
  tasksUnderWay++;
  promise.then(...Array(2).fill(() => (tasksUnderWay--, changes++)));
}
const untilOneOf = (...events) => (target) =>
  track(new Promise((resolve) => events.forEach((event) => target.addEventListener(event, resolve))));
after(IDBFactory.prototype, "open", untilOneOf("success", "error", "blocked"));
after(IDBDatabase.prototype, "transaction", untilOneOf("complete", "abort"));
for (const [owner, names] of [
  [globalThis.CacheStorage?.prototype, "open match has keys delete"],
  [globalThis.Cache?.prototype, "match matchAll put keys delete"],
  [globalThis.SubtleCrypto?.prototype, "decrypt digest importKey deriveKey deriveBits"],
  [globalThis.WebAssembly, "compile instantiate"],
  [Blob.prototype, "text arrayBuffer"],
  [Response.prototype, "json text arrayBuffer blob"],
]) {
  for (const name of owner ? names.split(" ") : []) {
    // The page gets a promise of its own, so that an error which it leaves uncaught is still reported.
    owner[name] = new Proxy(owner[name], {
      apply(target, self, values) {
        const result = Reflect.apply(target, self, values);
        track(result);
        return result.then();
      },
    });
  }
}

let watchesTheViewport = false;
after(IntersectionObserver.prototype, "observe", () => (watchesTheViewport = true));

const nextTask = () =>
  new Promise((resolve) => {
    const channel = new MessageChannel();
    channel.port1.onmessage = resolve;
    channel.port2.postMessage(0);
  });
const nextFrame = () =>
  new Promise((resolve) => {
    native.requestAnimationFrame(resolve);
    native.setTimeout(resolve, 100); // a hidden page has no frames
  }).then(nextTask);

function roots() {
  const found = new Set([document, ...shadowRoots.filter((root) => root.host.isConnected)]);
  for (const root of found) {
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot) found.add(element.shadowRoot);
    }
  }
  return [...found];
}
const everywhere = (selector) => roots().flatMap((root) => [...root.querySelectorAll(selector)]);

// A request may begin between two steps. No timer fires until tab.py has waited for that one too.
let requestsReported = 0;
let horizon = HORIZON;
let frames = 0;
let scrolls = 0;
let growths = 0;
let addressBeforeScrolling = "";
const heights = new Map();

// Scrolls each part that can be scrolled by one screen. False once all are at their ends.
function scrollOn() {
  const scrolling = (element) =>
    element.scrollHeight > element.clientHeight + 1 &&
    element.clientHeight > 100 &&
    /auto|scroll/.test(getComputedStyle(element).overflowY);
  const parts = new Set([document.scrollingElement, ...everywhere("body, body *, :host *").filter(scrolling)]);
  let hasMoved = false;
  for (const part of [...parts].filter(Boolean)) {
    const from = part.scrollTop;
    const hasGrown = part.scrollHeight > (heights.get(part) ?? Infinity);
    if ((growths += hasGrown) > MOST_GROWTHS) return false;
    heights.set(part, part.scrollHeight);
    part.scrollTo({ top: from + part.clientHeight, behavior: "instant" });
    hasMoved ||= part.scrollTop > from;
  }
  hasScrolled ||= hasMoved;
  return hasMoved;
}

// A page that fits the screen cannot be scrolled, but may still wait for the event.
// It gets another only if it has grown, which a clock or a slide show does not.
let sizeAtLastNudge = -1;
function nudge() {
  const size = everywhere("*").length;
  if (size <= sizeAtLastNudge || growths++ > MOST_GROWTHS) return false;
  sizeAtLastNudge = size;
  document.dispatchEvent(new Event("scroll", { bubbles: true }));
  return true;
}

function looksUnfinished(waiting) {
  const shown = roots().flatMap((root) => (root === document ? [root.body] : [...root.children]));
  const lines = shown.flatMap((element) => (element?.checkVisibility?.() === false && element !== document.body ? [] : (element?.innerText ?? "").split("\n")));
  const pattern = new RegExp(waiting, "iu");
  return !lines.some((line) => line.trim()) || lines.some((line) => pattern.test(line.trim()));
}

// Lets the page go on until it makes a request ("busy"), or has nothing more to do.
async function step(selector, waiting) {
  if (sockets.needAttention) return "socket";
  if (document.readyState !== "complete" || location.href === "about:blank") {
    await nextFrame();
    return "busy";
  }
  while (requests === requestsReported) {
    const changesBefore = changes;
    await nextFrame();
    if (watchesTheViewport) await nextFrame();
    if (requests !== requestsReported) break;
    if (tasksUnderWay && framesLeftForTasks-- > 0) continue;
    if (changes !== changesBefore && frames++ < MOST_FRAMES) continue;
    let hasFired = false;
    for (let left = 500; left && requests === requestsReported && clock.fireNext(horizon); left--) {
      hasFired = true;
      await nextTask();
    }
    if (hasFired) continue;
    const isUnfinished = selector ? !everywhere(selector).length : looksUnfinished(waiting);
    if (isUnfinished && clock.elapsed < LONGEST_HORIZON && clock.fireNext(LONGEST_HORIZON)) continue;
    if (!isUnfinished) addressBeforeScrolling ||= location.href;
    if (scrolls++ < MOST_SCROLLS && (scrollOn() || nudge())) {
      horizon = Math.max(horizon, Math.min(clock.elapsed + AFTER_A_SCROLL, LONGEST_HORIZON));
      continue;
    }
    return isUnfinished ? "unfinished" : "done";
  }
  frames = 0;
  requestsReported = requests;
  return "busy";
}

// Adds an empty link for each address that only a script would go to.
function addScriptedLinks() {
  const GOES_TO = /(?:location(?:\.href|\.hash)?\s*=|(?:location\.(?:assign|replace)|open)\()\s*(['"])(.+?)\1\s*(?:[;,)]|$)/;
  const targets = everywhere("[onclick], [data-href], [routerlink]:not([href])").map(
    (element) =>
      element.getAttribute("data-href") ??
      element.getAttribute("routerlink") ??
      GOES_TO.exec(element.getAttribute("onclick"))?.[2],
  );
  for (const target of new Set([...targets, ...opened].filter(Boolean))) {
    const link = document.createElement("a");
    link.setAttribute("href", target);
    document.body?.append(link);
  }
}

// Within a route, a link to a heading is written `#/guide?id=heading`. It is no other page.
function dropAnchorsFromRoutes() {
  const here = location.hash.split("?")[0] || "#/";
  for (const link of everywhere('a[href*="#/"][href*="?id="]')) {
    const [route, id] = link.getAttribute("href").split("?id=");
    if (globalThis.$docsify || (route === here && document.getElementById(id))) {
      link.setAttribute("href", route);
    }
  }
}

// A long list may keep only the rows that are in view. This puts back those that were scrolled past.
function restoreDroppedRows() {
  const lists = new Map();
  for (const [list, row] of droppedRows) {
    if (!(row instanceof Element) || row.isConnected || list.childElementCount < FEWEST_ROWS) continue;
    if (!lists.has(list)) lists.set(list, new Map());
    lists.get(list).set(row.textContent, row);
  }
  for (const [list, rows] of lists) {
    for (const row of list.children) rows.delete(row.textContent);
    if (rows.size >= FEWEST_ROWS) list.prepend(...rows.values());
  }
}

// Applications keep their spinners and error messages ready, and hide them. Other hidden text stays,
// since it may be a tab or a folded answer.
function removeHiddenNotices() {
  const NOTICE = /(?<!up|down)load|spin|splash|wait|busy|(?<![a-z])err|error|fail|alert|toast|empty|no-?results|^!.*length/i;
  const NAMING = ["id", "class", "role", "x-show", "ng-show"];
  const LINK = "a[href]:not([href=''], [href='.'], [href='#'])";
  for (const element of everywhere(NAMING.map((name) => `[${name}]`).join())) {
    const isNotice =
      NAMING.some((name) => NOTICE.test(element.getAttribute(name) ?? "")) &&
      element.textContent.replace(/\s+/g, " ").length < 120 &&
      !element.matches(`${LINK}, :has(${LINK}), head *, script, [role=tabpanel], [aria-labelledby], .collapse`) &&
      getComputedStyle(element).display === "none";
    if (isNotice) element.remove();
  }
}

// The address and the markup. The markup is null if it is longer than `most`.
function read(most) {
  observer.disconnect();
  restoreDroppedRows();
  removeHiddenNotices();
  for (const element of everywhere("noscript, script:not([type*='json'])")) element.remove();
  addScriptedLinks();
  dropAnchorsFromRoutes();
  const base = document.createElement("base");
  base.setAttribute("href", document.baseURI); // a script may have changed the address
  base.setAttribute("data-rendered", "");
  document.head?.prepend(base);
  const top = document.documentElement;
  const [start] = top.cloneNode(false).outerHTML.split("</");
  const markup = `<!doctype html>${start}${top.getHTML({ shadowRoots: roots().slice(1) })}</html>`;
  return [addressBeforeScrolling || location.href, markup.length > most ? null : markup.toWellFormed()];
}

function rewind() {
  for (const part of heights.keys()) part.scrollTo({ top: 0, behavior: "instant" });
  return nextFrame().then(() => true);
}

function leave() {
  globalThis.name = "";
  sessionStorage.clear();
}

Object.defineProperty(globalThis, Symbol.for("crawladmin"), {
  value: Object.freeze({ step, read, rewind, leave, exchange: sockets.exchange, ...forLogins }),
});
