// Runs first in every frame, pop-up and worker under `--run`. The DevTools protocol cannot block a socket's messages,
// so each is held here until the linter lets it go.
(() => {
  const scope = /** @type {Record<string | symbol, any>} */ (globalThis);
  const DECIDE = Symbol.for("webmcp-lint.decide");
  if (scope[DECIDE]) return;
  const { stringify } = JSON;
  /** @type {((isAllowed: boolean) => void)[]} In order, as the decisions come. */
  const held = [];

  /** @param {string} url @param {unknown} data @param {(isAllowed: boolean) => void} settle */
  function hold(url, data, settle) {
    held.push(settle);
    scope.webmcpLintMessage(stringify({ url, text: typeof data === "string" ? data.toWellFormed() : "" }));
  }

  for (const { prototype } of [scope.WebSocket, scope.RTCDataChannel].filter(Boolean)) {
    const { send, close } = prototype;
    /** @this {Record<string, any>} @param {unknown} data */
    prototype.send = function (data) {
      if (this.readyState !== 1 && this.readyState !== "open") return send.call(this, data);
      const copy = data instanceof ArrayBuffer || ArrayBuffer.isView(data) ? structuredClone(data) : data;
      hold(this.url ?? "webrtc:channel", data, (isAllowed) => isAllowed && send.call(this, copy));
    };
    /** @this {unknown} @param {unknown[]} given */
    prototype.close = function (...given) {
      // What was sent before must go first.
      if (held.length > 0) hold("", "", () => close.apply(this, given));
      else close.apply(this, given);
    };
  }
  // What these send cannot be held. Not every browser has them, so pages have another way.
  delete scope.WebSocketStream;
  delete scope.WebTransport;

  Object.defineProperty(scope, DECIDE, { value: (/** @type {boolean} */ isAllowed) => held.shift()?.(isAllowed) });
})();
