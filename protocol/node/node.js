"use strict";
// Node's own modules, and the folder of the running file. Each entry point fills these in, since a bundle in the ES
// format can neither `require` them nor know `__dirname`.

/**
 * @typedef {typeof import("node:async_hooks") & typeof import("node:child_process") & typeof import("node:events")
 *   & typeof import("node:fs") & typeof import("node:path") & typeof import("node:readline") & {folder: string}} Parts
 */
exports.node = /** @type {Parts} */ ({});
