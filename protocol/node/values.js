"use strict";
// The way between JavaScript's values and the wire's.
const { NotVerifiedError } = require("./failures.js");
const { methods, notifications } = require("./methods.js");

/**
 * The member of a result to take, where that has hex, whether it is in the card API's envelope, and the path of its
 * verdict. Null drops the result.
 * @typedef {[string | null, any, boolean, string[] | null] | null} Unwrapping
 * @typedef {{isStep: boolean, bytesParams: Record<string, any>, unwrapping: Unwrapping}} Method
 */

/**
 * The replacer for JSON.stringify. It looks at the holder, because a Buffer has turned itself into JSON by now.
 * @this {any} @param {string} key @param {unknown} value
 */
function toWire(key, value) {
  const original = this[key];
  if (original instanceof Uint8Array) return Buffer.from(original).toString("hex");
  if (isStringifiedBuffer(original)) return Buffer.from(original).toString("hex");
  // JSON has null or nothing for these, and the worker would take the param's default.
  const isLost = typeof value === "number" ? !Number.isFinite(value) : ["function", "symbol"].includes(typeof value);
  if (isLost || (value === null && original !== null)) throw new TypeError(`${key} has a value that JSON cannot carry.`);
  // A lone surrogate is no JSON to the worker, which could not even tell whose request it was.
  if (typeof value === "string" && /\p{Surrogate}/u.test(value)) throw new TypeError("A param is not valid Unicode.");
  return typeof value === "bigint" ? value.toString() : value;
}

/**
 * Whether it is what JSON.stringify makes of a Buffer, as in a result that has travelled to a server.
 * @param {any} value
 */
function isStringifiedBuffer(value) {
  const isByte = (/** @type {any} */ item) => Number.isInteger(item) && item >= 0 && item <= 255;
  return value?.type === "Buffer" && Array.isArray(value.data) && value.data.every(isByte);
}

/** @param {Record<string, any>} params @param {Method} method */
function checked(params = {}, { bytesParams }) {
  if (typeof params !== "object") throw new TypeError("Params are given by name, in one object.");
  refuseText("", params, bytesParams);
  return params;
}

/**
 * The worker would read text as hex, so "cafe" would be signed as two bytes.
 * @param {string} name @param {any} value @param {any} decoding Where bytes belong.
 */
function refuseText(name, value, decoding) {
  if (decoding === true && typeof value === "string") {
    throw new TypeError(`${name} takes bytes: use Buffer.from(text, "hex") or Buffer.from(text).`);
  }
  if (!decoding || decoding === true || !value) return;
  if (!Array.isArray(decoding)) for (const key of Object.keys(decoding)) refuseText(key, value[key], decoding[key]);
  else if (Array.isArray(value)) for (const item of value) refuseText(name, item, decoding[0]);
}

/** @param {Record<string, unknown>} options Those that are null or undefined are left out. */
function toFlags(options) {
  return Object.entries(options).flatMap(([name, value]) => {
    if (value === null || value === undefined) return [];
    if (typeof value !== "string") throw new TypeError(`The option ${name} takes a string.`);
    return [`--${name}=${value}`];
  });
}

/**
 * A misspelt option must not go unnoticed: `simulated` would reach real cards.
 * @param {object} unknown
 */
function refuseOptions(unknown) {
  for (const name of Object.keys(unknown)) throw new TypeError(`There is no option ${JSON.stringify(name)}.`);
}

/** @param {Record<string, any>} result @param {Unwrapping} unwrapping @returns {any} */
function unwrap(result, unwrapping) {
  if (!unwrapping) return undefined;
  const [member, decoding, isEnveloped] = unwrapping;
  if (member) return decode(result[member], decoding);
  return decode(Object.fromEntries(Object.entries(result).filter(([key]) => key !== "status" || !isEnveloped)), decoding);
}

/**
 * What a result, or an expectation of one, has as its verdict.
 * @param {any} value @param {Unwrapping} unwrapping
 */
function verdictIn(value, unwrapping) {
  const path = unwrapping && unwrapping[3];
  return path ? path.reduce((member, key) => (member ? member[key] : undefined), value) : undefined;
}

/**
 * As `unwrap`, but a false verdict is an error, so that no `if` takes the result for a yes.
 * @param {Record<string, any>} result @param {Unwrapping} unwrapping
 */
function verified(result, unwrapping) {
  if (verdictIn(result, unwrapping) === false) throw new NotVerifiedError(unwrap(result, unwrapping));
  return unwrap(result, unwrapping);
}

/** @param {string} name @param {unknown} params Of that notification. */
function decoded(name, params) {
  return decode(params, notifications[name]);
}

/** @param {any} value @param {any} decoding @returns {any} */
function decode(value, decoding) {
  if (!decoding) return value;
  if (decoding === true) return Buffer.from(value, "hex");
  if (Array.isArray(decoding)) return value.map((/** @type {any} */ item) => decode(item, decoding[0]));
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, decode(member, decoding[key] || decoding["*"])]));
}

/**
 * Gives `target` a member for each namespace, holding the functions that `define` makes.
 * @param {any} target @param {(name: string, method: Method) => Function | undefined} define
 */
function addMethods(target, define) {
  for (const [wireName, method] of Object.entries(methods)) {
    const [namespace, name] = wireName.split(".");
    const defined = define(wireName, method);
    if (defined) target[namespace] = { ...target[namespace], [name]: defined };
  }
}

module.exports = { addMethods, checked, decoded, refuseOptions, toFlags, toWire, unwrap, verdictIn, verified };
