// Adds, reads, replaces and deletes a key in the card's keychain, all in one tap.
import { Client } from "cardpipe";

async function main() {
  const client = new Client({ simulate: "ton", onTap: ({ message }) => console.log(message) });
  const chain = client.chain();
  const id = chain.ton.addKeyIntoKeyChain({ newKey: Buffer.from("first secret") });
  const read = chain.ton.getKeyFromKeyChain({ keyHmac: id });
  // Adding and then deleting cannot lose the key, as an overwrite can when the power fails.
  const newId = chain.ton.addKeyIntoKeyChain({ newKey: Buffer.from("second secret") });
  chain.ton.deleteKeyFromKeyChain({ keyHmac: id });
  const reread = chain.ton.getKeyFromKeyChain({ keyHmac: newId });
  const left = chain.ton.deleteKeyFromKeyChain({ keyHmac: newId });

  await chain.run();
  console.log(`${read.result}, then ${reread.result}, then ${left.result} keys`);
  await client.close();
}

main();
