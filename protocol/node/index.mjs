import "./node.mjs";

export { binaryPath } from "./binary.js";
export { Client } from "./client.js";
export { CardpipeError, NotVerifiedError, WorkerExitedError, isCardpipeError } from "./failures.js";
export * from "./generated.js";
