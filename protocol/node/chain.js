import { CardpipeError } from "./failures.js";
import { addMethods, checked, unwrap } from "./values.js";

/** A step of a chain, or a member of its result. */
export class Step {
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

  toJSON() {
    const tokens = [this.wire.name, ...(this.member ? [this.member] : []), ...this.path];
    return { $ref: tokens.map((token) => "/" + String(token).replace(/~/g, "~0").replace(/\//g, "~1")).join("") };
  }
}

export class Chain {
  /** @param {(params: object, options: object) => Promise<Record<string, any>>} call */
  constructor(call) {
    this.call = call;
    /** @type {Record<string, any>[]} */
    this.steps = [];
    /** @type {Record<string, any>} */
    this.results = {};
    addMethods(this, (name, method) => {
      const add = (/** @type {object} */ params) => {
        const wire = { name: String(this.steps.length), method: name, params: checked(params, method) };
        this.steps.push(wire);
        return new Step(wire, method.unwrapping, this);
      };
      return method.isStep ? add : undefined;
    });
  }

  /** @param {object} params @param {object} options */
  async run(params = {}, options = {}) {
    this.results = {};
    try {
      this.results = (await this.call({ ...params, steps: this.steps, partialResults: true }, options)).results;
    } catch (error) {
      if (error instanceof CardpipeError) {
        // Finished steps keep their results, which stay out of the error and so out of logs.
        const { results, result, step } = error.data;
        this.results = { ...results, ...(result && { [step]: result }) };
        delete error.data.results;
        delete error.data.result;
      }
      throw error;
    }
  }
}
