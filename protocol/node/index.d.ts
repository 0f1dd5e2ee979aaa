import { WorkerExitedError } from "./failures.js";
import { Methods, Notifications, Steps } from "./generated.js";

export * from "./failures.js";
export * from "./generated.js";

/** A Buffer, or without Node's own types a Uint8Array. */
export type Bytes = typeof globalThis extends { Buffer: { alloc(size: number): infer B } } ? B : Uint8Array;

/** The worker in this package, for an installer that must copy it, as `bin/cardpipe` beside a bundle. */
export const binaryPath: string;

/** The worker's notifications, and its end, after which no more come. */
export interface Events extends Notifications {
  exit: WorkerExitedError;
}

export interface ClientOptions {
  /** Use the virtual reader, holding this card. */
  simulate?: "ton" | "ton-new" | "passport" | "tag" | "security-key" | "scripted" | "none";
  /** Where keys live. */
  home?: string;
  /** With `simulate`: the folder in which virtual cards outlast the worker. */
  cards?: string;
  /** The reader for calls that name none. */
  reader?: string;
  /** Log each APDU, without its data, to stderr. */
  trace?: boolean;
  /** Gives a PIN that a call needs and lacks. Null cancels the call. */
  onPin?: (request: Notifications["pin.requested"]) => string | null | Promise<string | null>;
  /** The worker to run; else CARDPIPE_BIN, else the one in this package. */
  binary?: string;
  /** For calls that have none of their own. */
  onTap?: CallOptions["onTap"];
}

export interface CallOptions {
  /** Cancels the call, which then rejects with RequestCancelledError unless it had finished. */
  signal?: AbortSignal;
  /** For a call that onPin waits for, and does not make itself. It would wait for ever behind the one that asks. */
  overtakes?: boolean;
  onTap?: (request: Notifications["card.tapRequested"]) => void;
  onProgress?: (progress: Notifications["$/progress"]["value"]) => void;
}

/** A step of a chain. Pass it, or a member of it, to later steps; read `result` once the chain has run. */
export interface Step<Value> {
  readonly result: Value;
  readonly hasRun: boolean;
  get<Key extends keyof Value>(key: Key): Step<Value[Key]>;
  /** Skips this step unless an earlier one's result is `equals`. */
  when<Other>(other: Step<Other>, equals: Other): this;
  /** Stops the chain unless this step's result is `value`, or has its members. */
  expect(value: unknown): this;
}

export interface Chain extends Steps {
  /** Runs the steps in one tap. Each then has its `result`; after an error, those that finished have. */
  run(params?: { reader?: string; timeoutMs?: number }, options?: CallOptions): Promise<void>;
}

export interface Client extends Methods {}

/** A worker. It is an EventEmitter of the worker's notifications. */
export class Client {
  constructor(options?: ClientOptions);
  readonly pid: number | undefined;
  /** Calls any method by its name on the wire, and returns its result as it comes. */
  call(method: string, params?: object, options?: CallOptions): Promise<Record<string, any>>;
  chain(): Chain;
  on<Name extends keyof Events>(name: Name, listener: (params: Events[Name]) => void): this;
  once<Name extends keyof Events>(name: Name, listener: (params: Events[Name]) => void): this;
  off<Name extends keyof Events>(name: Name, listener: (params: Events[Name]) => void): this;
  /** Lets the worker finish what needs no person, and resolves when it has ended. */
  close(): Promise<void>;
}
