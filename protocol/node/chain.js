"use strict";
const { CardpipeError, NotVerifiedError } = require("./failures.js");
const { addMethods, checked, unwrap, verdictIn } = require("./values.js");

/** @param {string[]} path @param {any} value @returns {any} */
function withTrueAt([key, ...rest], value = {}) {
  if (key === undefined) return true;
  // The worker explains an expectation that is no object.
  return value && typeof value === "object" ? { ...value, [key]: withTrueAt(rest, value[key]) } : value;
}

/** A step of a chain, or a member of its result. */
class Step {
  /**
   * @param {Record<string, any>} wire @param {import("./values.js").Unwrapping} unwrapping
   * @param {Chain} chain @param {(string | number)[]} path
   */
  constructor(wire, unwrapping, chain, path = []) {
    this.wire = wire;
    this.unwrapping = unwrapping;
    this.chain = chain;
    this.path = path;
    this.member = unwrapping && unwrapping[0];
    this.verdictPath = (unwrapping && unwrapping[3]) || [];
  }

  /** @param {string | number} key */
  get(key) {
    return new Step(this.wire, this.unwrapping, this.chain, [...this.path, key]);
  }

  /** @param {Step} other @param {unknown} equals */
  when(other, equals) {
    this.wire.when = { ref: other.toJSON().$ref, equals };
    return this;
  }

  /** @param {unknown} value */
  expect(value) {
    this.wire.expect = this.member ? { [this.member]: value } : value;
    return this;
  }

  get hasRun() {
    return this.wire.name in this.chain.results;
  }

  get result() {
    if (!this.hasRun) throw new Error("The step has no result: it was skipped, or the chain has not got that far.");
    return this.path.reduce((value, key) => value[key], unwrap(this.chain.results[this.wire.name], this.unwrapping));
  }

  /** Whether the step has a verdict that its `expect` does not speak for. */
  get demandsVerdict() {
    return this.verdictPath.length > 0 && verdictIn(this.wire.expect, this.unwrapping) === undefined;
  }

  /** The step on the wire, where a false verdict stops the chain before the next step acts. */
  get request() {
    if (!this.demandsVerdict) return this.wire;
    return { ...this.wire, expect: withTrueAt(this.verdictPath, this.wire.expect) };
  }

  toJSON() {
    const tokens = [this.wire.name, ...(this.member ? [this.member] : []), ...this.path];
    return { $ref: tokens.map((token) => "/" + String(token).replace(/~/g, "~0").replace(/\//g, "~1")).join("") };
  }
}

class Chain {
  /** @param {(params: object, options: object) => Promise<Record<string, any>>} call */
  constructor(call) {
    this.call = call;
    /** @type {Step[]} */
    this.steps = [];
    /** @type {Record<string, any>} */
    this.results = {};
    addMethods(this, (name, method) => {
      const add = (/** @type {object} */ params) => {
        const wire = { name: String(this.steps.length), method: name, params: checked(params, method) };
        const step = new Step(wire, method.unwrapping, this);
        this.steps.push(step);
        return step;
      };
      return method.isStep ? add : undefined;
    });
  }

  /** @param {object} params @param {object} options */
  async run(params = {}, options = {}) {
    this.results = {};
    const steps = this.steps.map((step) => step.request);
    try {
      this.results = (await this.call({ ...params, steps, partialResults: true }, options)).results;
    } catch (error) {
      if (error instanceof CardpipeError) {
        // Finished steps keep their results, which stay out of the error and so out of logs.
        const { results, result, step } = error.data;
        this.results = { ...results, ...(result && { [step]: result }) };
        delete error.data.results;
        delete error.data.result;
        const failed = result && this.steps[Number(step)];
        if (failed && failed.demandsVerdict && verdictIn(result, failed.unwrapping) === false) {
          throw new NotVerifiedError(failed.result);
        }
      }
      throw error;
    }
  }
}

module.exports = { Chain };
