import { WorkerError } from "./generated.js";

/** An error of the worker's. */
export class CardpipeError extends Error {
  /** @internal */
  static readonly classes: Map<string, typeof CardpipeError>;
  /** @internal */
  static fromWire(error: { message: string; code: number; data: Record<string, any> }): CardpipeError;
  constructor(message: string, code?: number, data?: Record<string, any>);
  readonly kind: string;
  readonly code: number;
  /** Its further members, such as `triesLeft` and `outcome`. */
  readonly data: Record<string, any>;
}

/** A signature, a document or an attestation is not genuine. */
export class NotVerifiedError extends CardpipeError {
  constructor(result: Record<string, any>);
  readonly kind: "notVerified";
  /** What the method gave. */
  readonly result: Record<string, any>;
}

/** The worker has ended, or could not be started. */
export class WorkerExitedError extends CardpipeError {
  constructor(status: number | string, stderr: string);
  readonly kind: "workerExited";
  /** Its exit status, or the name of a signal or of a system error. */
  readonly status: number | string;
  /** The end of what it wrote to stderr. */
  readonly stderr: string;
}

/** After this, a branch on `kind` gives `data` its type, as one on `instanceof` does. */
export function isCardpipeError(error: unknown): error is WorkerError | NotVerifiedError | WorkerExitedError;
