"use strict";
class CardpipeError extends Error {
  /** @param {string} message @param {number} code @param {Record<string, any>} data */
  constructor(message, code = 0, data = {}) {
    super(message);
    
    this.code = code;
    this.data = data;
    /** @type {string} */
    this.kind = data.kind || "";
  }

  /** @param {{message: string, code: number, data: Record<string, any>}} error */
  static fromWire({ message, code, data }) {
    return new (CardpipeError.classes.get(data.kind) || CardpipeError)(message, code, data);
  }
}

/** @type {Map<string, typeof CardpipeError>} */
CardpipeError.classes = new Map();

class NotVerifiedError extends CardpipeError {
  /** @param {Record<string, any>} result */
  constructor(result) {
    const reasons = (result.verification ? result.verification.reasons : []).map((/** @type {any} */ reason) => reason.message);
    const why = result.why || reasons.join(" ") || "The signature is not this key's, or not of this data.";
    super(`It does not verify. ${why}`, 0, { kind: "notVerified" });
    // Not enumerable, so that logging the error does not log a passport's holder.
    Object.defineProperty(this, "result", { value: result });
  }
}

class WorkerExitedError extends CardpipeError {
  /** @param {number | string} status @param {string} stderr */
  constructor(status, stderr) {
    const remedy = stderr.includes("error while loading shared libraries")
      ? "Install the system libraries: sudo apt install libssl3 libgcc-s1"
      : "";
    const message = [`The cardpipe worker has exited with status ${status}.`, stderr.trim(), remedy];
    super(message.filter(Boolean).join(" "), 0, { kind: "workerExited" });
    this.status = status;
    this.stderr = stderr;
  }
}

// Spelled out, since a minifier renames classes.
CardpipeError.prototype.name = "CardpipeError";
NotVerifiedError.prototype.name = "NotVerifiedError";
WorkerExitedError.prototype.name = "WorkerExitedError";

/** @param {unknown} error */
function isCardpipeError(error) {
  return error instanceof CardpipeError;
}

module.exports = { CardpipeError, NotVerifiedError, WorkerExitedError, isCardpipeError };
