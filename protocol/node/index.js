export { Client } from "./client.js";
export * from "./failures.js";
export * from "./generated.js";
