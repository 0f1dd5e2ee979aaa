"use strict";
const { findWorker } = require("./binary.js");
const { Chain } = require("./chain.js");
const { CardpipeError, WorkerExitedError } = require("./failures.js");
const { node } = require("./node.js");
const { addMethods, checked, decoded, refuseOptions, toFlags, toWire, verified } = require("./values.js");

const MESSAGE_LIMIT = 16 << 20;

/**
 * @typedef {import("./index.js").CallOptions} CallOptions
 * @typedef {CallOptions & {resolve: (result: any) => void, reject: (error: unknown) => void}} Call
 */

class Client extends node.EventEmitter {
  /** @param {import("./index.js").ClientOptions} options */
  constructor({ simulate, home, cards, reader, trace, binary: path, onTap, onPin, ...unknown } = {}) {
    super();
    refuseOptions(unknown);
    this._onTap = onTap;
    this._onPin = onPin;
    /** Inside onPin, whether its question is still open. */
    this._question = new node.AsyncLocalStorage();
    const { command, places } = findWorker(path);
    const flags = toFlags({ simulate, home, cards, reader, "ask-pin": onPin ? "host" : null });
    this._worker = node.spawn(command, ["--ignore-sigint", ...flags, ...(trace ? ["--trace"] : [])]);
    if (trace) this._worker.stderr.on("data", (/** @type {Buffer} */ chunk) => process.stderr.write(chunk));
    this.pid = this._worker.pid;
    /** @type {Map<number, Call>} */
    this._calls = new Map();
    this._lastId = 0;
    this._lastAnnounced = 0;
    this._isWatching = false;
    /** @type {WorkerExitedError | undefined} */
    this._exit = undefined;
    this._ended = this._follow(places);
    this._keepAlive();

    addMethods(this, (name, method) => async (/** @type {object} */ params, /** @type {CallOptions} */ options) =>
      verified(await this.call(name, checked(params, method), options), method.unwrapping),
    );
  }

  /** @param {string} method @param {object} [params] @param {CallOptions} options @returns {Promise<any>} */
  async call(method, params, { signal, onTap = this._onTap, onProgress, overtakes, ...unknown } = {}) {
    refuseOptions(unknown);
    if (signal && signal.aborted) throw signal.reason;
    if (this._exit) throw this._exit;
    const id = ++this._lastId;
    // The answer is still awaited: it says whether the card may have changed, or is the result after all.
    const cancel = () => this._cancel(id);
    try {
      if (signal) signal.addEventListener("abort", cancel);
      const result = await new Promise((resolve, reject) => {
        // A call from onPin would wait for ever behind the one that asks.
        const { isOpen } = this._question.getStore() || { isOpen: false };
        this._send({ id, method, params, ...((isOpen || overtakes) && { overtakes: true }) });
        this._calls.set(id, { onTap, onProgress, resolve, reject });
        this._keepAlive();
      });
      if (/^reader\.(un)?subscribe$/.test(method)) this._isWatching = method === "reader.subscribe";
      return result;
    } finally {
      if (signal) signal.removeEventListener("abort", cancel);
      this._calls.delete(id);
      this._keepAlive();
    }
  }

  chain() {
    return new Chain((params, options) => this.call("chain.run", params, options));
  }

  async close() {
    this._worker.stdin.end();
    this._keepAlive();
    const timer = setTimeout(() => this._worker.kill(), 30000);
    await this._ended;
    clearTimeout(timer);
  }

  /** @param {number} id */
  _cancel(id) {
    this._send({ method: "$/cancelRequest", params: { id } });
  }

  /** @param {{id?: number, method: string, params?: object}} message */
  _send(message) {
    const line = JSON.stringify({ jsonrpc: "2.0", ...message }, toWire);
    if (Buffer.byteLength(line) > MESSAGE_LIMIT) throw new RangeError("The request is over the limit of 16 MiB.");
    // A message with too many levels or values is refused without its id. A ping just before it tells whose it was.
    const mayBeRefused = line.length > 1 << 20 || line.split(/[[{]/, 34).length > 33;
    if (message.id && mayBeRefused) this._send({ id: -message.id, method: "server.ping" });
    this._worker.stdin.write(line + "\n");
  }

  /** @param {string} places @returns {Promise<void>} */
  _follow(places) {
    const worker = this._worker;
    let stderr = "";
    worker.stderr.on("data", (/** @type {unknown} */ chunk) => (stderr = (stderr + chunk).slice(-2048)));
    // A write fails only when the worker is gone, which is reported below.
    worker.stdin.on("error", () => {});
    node.createInterface({ input: worker.stdout }).on("line", (/** @type {string} */ line) => this._receive(line));
    return new Promise((resolve) => {
      const end = (/** @type {number | string} */ status, /** @type {string} */ text) => {
        if (this._exit) return;
        this._exit = new WorkerExitedError(status, text);
        for (const call of this._calls.values()) call.reject(this._exit);
        resolve();
        this.emit("exit", this._exit);
      };
      const advice = `It cannot be started, and was looked for in ${places}. The option binary or CARDPIPE_BIN can name it.`;
      worker.on("error", (/** @type {any} */ error) => end(error.code, advice));
      worker.on("close", (/** @type {number} */ code, /** @type {string} */ signal) => end(signal || code, stderr));
    });
  }

  /** @param {string} line */
  _receive(line) {
    let message;
    try {
      message = JSON.parse(line);
    } catch (_) {
      return; // A worker that is killed may leave half a line.
    }
    const { id, method, params = {}, result, error } = message;
    if (id < 0) this._lastAnnounced = -id;
    const callId = method ? params.id || params.token : id || this._lastAnnounced;
    const call = this._calls.get(callId);
    if (!method) return call && (error ? call.reject(CardpipeError.fromWire(error)) : call.resolve(result));
    const facts = decoded(method, params);
    if (call) this._notify(callId, call, method, facts);
    try {
      this.emit(method, facts);
    } catch (thrown) {
      // It is uncaught, as from any listener, but must not take the rest of this read's answers with it.
      queueMicrotask(() => {
        throw thrown;
      });
    }
  }

  /**
   * A callback that throws, or whose promise rejects, cancels its call and fails it with that error.
   * @param {number} id @param {Call} call @param {string} method @param {any} params
   */
  async _notify(id, call, method, params) {
    try {
      if (method === "card.tapRequested") await call.onTap?.(params);
      if (method === "$/progress") await call.onProgress?.(params.value);
      if (method === "pin.requested") await this._providePin(id, await this._askForPin(params));
    } catch (thrown) {
      this._cancel(id);
      call.reject(thrown);
    }
  }

  /** @param {any} request */
  async _askForPin(request) {
    const question = { isOpen: true };
    try {
      return await this._question.run(question, () => this._onPin?.(request));
    } finally {
      question.isOpen = false;
    }
  }

  /** @param {number} id @param {string | null | undefined} pin */
  async _providePin(id, pin) {
    if (!pin) return this._cancel(id);
    // A call that has stopped waiting says so itself.
    await this.call("pin.provide", { id, pin }).catch((error) => {
      if (error.kind !== "notFound") throw error;
    });
  }

  /** An idle client does not keep the program running. The worker ends when its pipes close. */
  _keepAlive() {
    const { stdin, stdout, stderr } = this._worker;
    const isNeeded = this._calls.size > 0 || this._isWatching || stdin.writableEnded;
    for (const handle of [this._worker, stdin, stdout, stderr]) handle[isNeeded ? "ref" : "unref"]();
  }
}

module.exports = { Client };
