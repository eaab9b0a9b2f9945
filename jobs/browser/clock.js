// The page's timers, which run only when `clock.fireNext` says so.
//
// They stand still while a request waits for the pace, so that no script gives up on it. Once the
// page is idle they are fired at once, so that content which is due in three seconds costs no wait.

const native = {
  setTimeout: setTimeout.bind(globalThis),
  setInterval: setInterval.bind(globalThis),
  clearTimeout: clearTimeout.bind(globalThis),
  requestAnimationFrame: requestAnimationFrame.bind(globalThis),
  now: performance.now.bind(performance),
};

const clock = (() => {
  const SHORTEST_HELD = 10; // in milliseconds; shorter timers run by themselves
  const MOST_REPEATS = 20;
  const held = new Map();
  let elapsed = 0;

  const holding = (start, repeats) => (action, delay, ...values) => {
    if (!(delay >= SHORTEST_HELD)) return start(action, delay, ...values);
    const id = native.setTimeout(() => {}); // so that no other timer has this id
    const run = typeof action === "function" ? () => action(...values) : () => (0, eval)(action);
    held.set(id, { run, delay: Number(delay), due: elapsed + Number(delay), repeats });
    return id;
  };
  globalThis.setTimeout = holding(native.setTimeout, 1);
  globalThis.setInterval = holding(native.setInterval, MOST_REPEATS);
  globalThis.clearTimeout = globalThis.clearInterval = (id) => {
    held.delete(Number(id));
    native.clearTimeout(id);
  };

  // The browser's own limits on a request would run on while it waits for the pace.
  AbortSignal.timeout = (delay) => {
    const control = new AbortController();
    setTimeout(() => control.abort(new DOMException("signal timed out", "TimeoutError")), delay);
    return control.signal;
  };
  Object.defineProperty(XMLHttpRequest.prototype, "timeout", { get: () => 0, set() {} });

  // Scripts check the time when a timer fires, and would set it again.
  const RealDate = Date;
  const realNow = Date.now;
  RealDate.now = () => realNow() + Math.ceil(elapsed);
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, values, child) =>
      Reflect.construct(target, values.length ? values : [RealDate.now()], child),
  });
  performance.now = () => native.now() + elapsed;
  globalThis.requestAnimationFrame = (action) =>
    native.requestAnimationFrame((time) => action(time + elapsed));

  return {
    get elapsed() {
      return elapsed;
    },
    // Fires the next timer that is due by `horizon`. False if there is none.
    fireNext(horizon) {
      let id, timer;
      for (const entry of held) if (!timer || entry[1].due < timer.due) [id, timer] = entry;
      if (!timer || timer.due > horizon) return false;
      elapsed = Math.max(elapsed, timer.due);
      timer.due = elapsed + timer.delay;
      if (!--timer.repeats) held.delete(id);
      try {
        timer.run();
      } catch (error) {
        reportError(error);
      }
      return true;
    },
  };
})();
