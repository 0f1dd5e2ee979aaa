import assert from "node:assert/strict";
import test from "node:test";

import { Client, RequestCancelledError, WorkerExitedError, WrongPinError } from "../../protocol/node/index.mjs";

function withClient(name, simulate, body) {
  test(name, async () => {
    const client = new Client({ simulate });
    try {
      await body(client);
    } finally {
      await client.close();
    }
  });
}

withClient("values are native, and errors have classes", "ton", async (client) => {
  const signature = await client.ton.verifyPinAndSign({ data: new Uint8Array([0xa4, 0x56]), hdIndex: 65, pin: "5555" });
  assert.equal(signature.length, 64);
  assert.equal((await client.call("ton.verifyPinAndSign", ["A456", 65, "5555"])).message, signature.toString("hex").toUpperCase());
  assert.equal(await client.ton.isRecoveryDataSet(), false);
  const hmac = await client.ton.addKeyIntoKeyChain({ newKey: Buffer.from("key") });
  assert.deepEqual(await client.ton.getKeyChainDataAboutAllKeys(), [{ hmac, length: 3 }]);
  await assert.rejects(client.ton.verifyPin({ pin: "1111" }), (error) => error instanceof WrongPinError && error.data.triesLeft === 9);
  await assert.rejects(client.ton.verifyPin({ pin: "\ud800" }), TypeError);
  await assert.rejects(client.ton.sign({ data: "cafe", hdIndex: 0 }), /takes bytes/);
  await assert.rejects(client.ton.getCsn({}, { timeoutMs: 0 }), /no option/);
  assert.throws(() => new Client({ simulated: "ton" }), /no option/);
  await assert.rejects(client.vault.backup({ data: Buffer.alloc(9 << 20), password: "p" }), RangeError);
});

withClient("a thousand calls at once each get their own answer, long ones too", "ton", async (client) => {
  const keys = Array.from({ length: 1000 }, (_, index) => Buffer.from(`key ${index}`));
  const ids = await Promise.all(keys.map((newKey) => client.ton.addKeyIntoKeyChain({ newKey })));
  assert.deepEqual(await Promise.all(ids.map((keyHmac) => client.ton.getKeyFromKeyChain({ keyHmac }))), keys);
  await client.vault.createKey({ name: "key" });
  assert.equal((await client.vault.encrypt({ name: "key", data: Buffer.alloc(1 << 20) })).ciphertext.length, (1 << 20) + 81);
});

withClient("callbacks belong to their call, and a signal cancels it", "ton", async (client) => {
  await client.sim.remove();
  const controller = new AbortController();
  await assert.rejects(client.ton.getCsn({}, { signal: controller.signal, onTap: () => controller.abort() }), RequestCancelledError);
  const progress = [];
  await client.ton.addKeyIntoKeyChain(
    { newKey: Buffer.alloc(1000) },
    { onTap: () => client.sim.insert({ card: "default" }), onProgress: ({ done }) => progress.push(done) },
  );
  assert.deepEqual(progress, [1, 2, 3, 4, 5, 6]);
});

withClient("a chain's steps refer to each other, and keep their results after a failure", "ton", async (client) => {
  const chain = client.chain();
  chain.ton.addKeyIntoKeyChain({ newKey: Buffer.from("key") });
  const read = chain.ton.getKeyFromKeyChain({ keyHmac: chain.ton.getKeyChainDataAboutAllKeys().get(0).get("hmac") });
  const skipped = chain.ton.getCsn().when(read, Buffer.from("other"));
  const count = chain.ton.getNumberOfKeys().expect(2);
  await assert.rejects(chain.run(), (error) => error.kind === "expectationFailed" && !("results" in error.data));
  assert.deepEqual([String(read.result), skipped.hasRun, count.result], ["key", false, 1]);
});

withClient("killing the worker fails every call, now and later", "none", async (client) => {
  const calls = Array.from({ length: 1000 }, () => client.ton.getCsn().catch((error) => error));
  await client.server.ping();
  process.kill(client.pid, "SIGKILL");
  for (const error of await Promise.all(calls)) assert.ok(error instanceof WorkerExitedError && error.status === "SIGKILL");
  await assert.rejects(client.server.ping(), WorkerExitedError);
});

test("a worker that cannot start says why", async () => {
  await assert.rejects(new Client({ binary: "/no/such/file" }).server.ping(), /CARDPIPE_BIN/);
  await assert.rejects(new Client({ simulate: "visa" }).server.ping(), (error) => error.status === 2 && /ton-new/.test(error.stderr));
});

test("an idle client that is never closed lets the program end", async () => {
  assert.equal(await new Client({ simulate: "ton" }).ton.getMaxPinTries(), 10);
});

withClient("a reading survives JSON.stringify on its way to a server", "passport", async (client) => {
  const challenge = Buffer.from("8 bytes!");
  const reading = await client.passport.read({ can: "123456", challenge });
  const { files, signature } = JSON.parse(JSON.stringify(reading));
  assert.equal((await client.passport.verify({ files, signature, challenge })).verification.chip, "genuine");
});
