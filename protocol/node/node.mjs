import { AsyncLocalStorage } from "node:async_hooks";
import { spawn } from "node:child_process";
import { EventEmitter } from "node:events";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { node } from "./node.js";

// A bundle in the CommonJS format has no import.meta.
const folder = import.meta.url ? dirname(fileURLToPath(import.meta.url)) : __dirname;
Object.assign(node, { AsyncLocalStorage, spawn, EventEmitter, existsSync, dirname, join, createInterface, folder });
