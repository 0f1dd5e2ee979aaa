"use strict";
const { AsyncLocalStorage } = require("node:async_hooks");
const { spawn } = require("node:child_process");
const { EventEmitter } = require("node:events");
const { existsSync } = require("node:fs");
const { dirname, join } = require("node:path");
const { createInterface } = require("node:readline");

const parts = { AsyncLocalStorage, spawn, EventEmitter, existsSync, dirname, join, createInterface };
Object.assign(require("./node.js").node, parts, { folder: __dirname });

module.exports = {
  ...require("./client.js"),
  ...require("./failures.js"),
  ...require("./generated.js"),
  binaryPath: require("./binary.js").binaryPath,
};
