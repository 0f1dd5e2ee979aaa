// The Node side of the table in Tests/Wire/test_client_behaviours.py. It prints what it has seen.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { isDeepStrictEqual } from "node:util";

import { Client, NotVerifiedError } from "../../protocol/node/index.mjs";

const kind = (call) => call.then(() => "ok", (error) => error.kind || error.name);

async function refused(data) {
  const client = new Client({ simulate: "none" });
  const bystander = kind(client.call("card.wait"));
  const result = await kind(client.call("vault.sign", { name: "key", data }));
  await client.sim.insert(await client.call("sim.create", ["blank"]));
  return [result, await bystander];
}

async function signing(onPin) {
  const client = new Client({ simulate: "none", onPin });
  await client.vault.createKey({ name: "key", pin: "1234" });
  return [await kind(client.vault.sign({ name: "key", data: Buffer.from("a") }))];
}

const fail = () => {
  throw new RangeError();
};

const behaviours = {
  too_deep: () => refused(Array.from({ length: 70 }).reduce((inner) => [inner], [])),
  too_many_values: () => refused(Array(2100000).fill(0)),
  pin_given: () => signing(async () => "1234"),
  pin_declined: () => signing(() => null),
  pin_too_long: () => signing(() => "1".repeat(300)),
  pin_callback_fails: () => signing(fail),

  async tap_callback_fails() {
    const client = new Client({ simulate: "ton" });
    await client.sim.remove();
    const calls = [client.ton.addRecoveryData({ recoveryData: Buffer.from("a") }, { onTap: fail }), client.server.ping()];
    const kinds = await Promise.all(calls.map(kind));
    await client.sim.insert({ card: "default" });
    return [...kinds, await client.ton.isRecoveryDataSet()];
  },

  async not_a_number() {
    const client = new Client({ simulate: "ton" });
    return [await kind(client.ton.getPublicKey({ hdIndex: 0, timeoutMs: NaN }))];
  },

  async forgery() {
    const client = new Client({ simulate: "ton" });
    const [key, data] = ["ton:0", Buffer.from("a")];
    const { publicKey } = await client.key.getPublicKey({ key });
    const claim = { publicKey, data, ...(await client.key.sign({ key, data, pin: "5555" })) };
    const forged = { ...claim, data: Buffer.from("b") };
    const seen = [(await client.key.verify(claim)).valid];
    await client.key.verify(forged).catch((error) => error instanceof NotVerifiedError && seen.push(error.result.valid));
    for (const [params, expectation] of [[forged], [forged, { valid: true }], [forged, { valid: false }], [claim]]) {
      const chain = client.chain();
      const [step, later] = [chain.key.verify(params), chain.ton.getCsn()];
      if (expectation) step.expect(expectation);
      seen.push(await kind(chain.run()), later.hasRun);
    }
    return seen;
  },

  async pin_callback_calls_the_client() {
    const [seen, data] = [[], Buffer.from("a")];
    async function onPin(request) {
      seen.push(request.key, (await client.piv.getInfo()).pinTriesLeft, await kind(client.reader.info()));
      seen.push(await kind(client.vault.sign({ name: "key", data })));
      return (await client.vault.decrypt({ name: "open", ...sealed })).data.toString();
    }
    const client = new Client({ simulate: "security-key", onPin });
    await client.vault.createKey({ name: "open" });
    await client.vault.createKey({ name: "key", pin: "123456" });
    const sealed = await client.vault.encrypt({ name: "open", data: Buffer.from("123456") });
    const sign = (key) => kind(client.key.sign({ key, data }));
    return [await sign("vault:key"), await sign("piv:9a"), ...seen];
  },

  async pin_callback_waits_for_another_thread() {
    let wake;
    const pin = new Promise((resolve) => (wake = resolve)).then(() => client.piv.getInfo({}, { overtakes: true }));
    const client = new Client({ simulate: "security-key", onPin: () => wake() || pin.then(() => "123456") });
    return [await kind(client.key.sign({ key: "piv:9a", data: Buffer.from("a") }))];
  },

  async async_callbacks() {
    const [seen, client] = [[], new Client({ simulate: "ton" })];
    await client.sim.remove();
    const onTap = async (request) => seen.push(request.application) && (await client.sim.insert({ card: "default" }));
    const onProgress = async (progress) => seen.push(progress.stage);
    await client.ton.addKeyIntoKeyChain({ newKey: Buffer.alloc(1000) }, { onTap, onProgress });
    return seen.slice(0, 2);
  },

  async bytes_in_events() {
    const client = new Client({ simulate: "tag" });
    const { uid } = await client.tag.write({ records: [{ recordType: "mime", mediaType: "a/b", data: Buffer.from("a") }] });
    const [[scan]] = await Promise.all([once(client, "tag.scanned"), client.reader.subscribe({ read: "ndef" })]);
    await client.reader.unsubscribe();
    return [isDeepStrictEqual(scan.uid, uid), isDeepStrictEqual(scan.records, (await client.tag.read()).records)];
  },

  async identity_and_hold() {
    const client = new Client({ simulate: "ton" });
    const [[identity]] = await Promise.all([once(client, "card.identified"), client.reader.subscribe({ read: "identify" })]);
    const [[{ reason }]] = await Promise.all([once(client, "card.holdEnded"), client.card.hold({ holdMs: 1 })]);
    await client.reader.unsubscribe();
    return [isDeepStrictEqual(identity, await client.card.identify()), reason];
  },

  async no_home() {
    const client = new Client({ simulate: "none", home: null });
    return [await kind(client.vault.createKey({ name: "key" }))];
  },

  async options() {
    const client = new Client({ simulate: "ton", reader: "elsewhere", trace: true });
    return [await kind(client.ton.getCsn()), await kind(client.ton.getCsn({ reader: "simulator" }))];
  },

  async lasting_cards() {
    const cards = mkdtempSync(`${tmpdir()}/cards`);
    const add = (byte) => kind(new Client({ simulate: "ton", cards }).ton.addRecoveryData({ recoveryData: Buffer.of(byte) }));
    const kinds = [await add(1), await add(2)];
    rmSync(cards, { recursive: true });
    return kinds;
  },

  async watcher_hears_of_death() {
    const client = new Client({ simulate: "none" });
    await client.reader.subscribe();
    process.kill(client.pid, "SIGKILL");
    return [(await once(client, "exit"))[0].kind];
  },

  async control_c() {
    const client = new Client({ simulate: "none" });
    const controller = new AbortController();
    process.on("SIGINT", () => controller.abort());
    const interrupted = await kind(client.card.wait({}, { signal: controller.signal, onTap: () => process.kill(0, "SIGINT") }));
    return [interrupted, await kind(client.vault.createKey({ name: "key", pin: "1" }))];
  },
};

behaviours[process.argv[2]]().then((seen) => console.log(JSON.stringify(seen)));
