// The little of Node that the client and the examples use. Debian has no @types/node apart from its own Node.
interface Buffer extends Uint8Array {
  toString(encoding?: string): string;
}
declare var Buffer: {
  alloc(size: number): Buffer;
  from(value: string | Uint8Array, encoding?: string): Buffer;
  byteLength(text: string): number;
};
declare var process: { env: Record<string, string | undefined>; argv: string[]; exitCode: number; stderr: any };
declare var __dirname: string;
declare module "node:async_hooks" {
  export class AsyncLocalStorage {
    run<Value>(store: unknown, work: () => Value): Value;
    getStore(): any;
  }
}
declare module "node:path" {
  export function dirname(path: string): string;
  export function join(...parts: string[]): string;
}
declare module "node:url" {
  export function fileURLToPath(url: string): string;
}
declare module "node:child_process" {
  export function spawn(command: string, args: string[]): any;
}
declare module "node:crypto" {
  export const webcrypto: Crypto;
}
declare module "node:events" {
  export class EventEmitter {
    emit(name: string, value: unknown): boolean;
  }
}
declare module "node:fs" {
  export function existsSync(path: string): boolean;
}
declare module "node:readline" {
  export function createInterface(options: { input: unknown }): any;
}
