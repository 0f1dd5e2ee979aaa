// A check-in desk: greets each guest by the name on their sticker, once.
// With a real reader, drop `simulate` and `playGuests`.
import { Client } from "cardpipe";

/** @param {Client} client */
async function playGuests(client) {
  const ada = await client.sim.create({ kind: "tag" });
  await client.sim.insert(ada);
  await client.tag.write({ text: "Ada" });
  await client.sim.remove();
  return async () => {
    for (const card of [ada.card, "default", ada.card]) {
      const scanned = new Promise((resolve) => client.once("tag.scanned", resolve));
      await client.sim.insert({ card });
      await scanned;
      await client.sim.remove();
    }
    await client.close();
  };
}

async function main() {
  const client = new Client({ simulate: "tag" });
  const arrive = await playGuests(client);

  const present = new Set();
  client.on("tag.scanned", ({ records = [], error, ...tag }) => {
    const uid = tag.uid.toString("hex").toUpperCase();
    const name = records.find((record) => record.recordType === "text")?.text;
    // Anyone can write a sticker, so its text is quoted before it reaches a terminal.
    if (error) console.log(`Tap again: ${error.message}`);
    else if (!name) console.log(`The sticker ${uid} has no name.`);
    else console.log(present.has(uid) ? "Here already:" : "Welcome,", JSON.stringify(name));
    if (name) present.add(uid);
  });
  await client.reader.subscribe({ read: "ndef" });

  await arrive();
}

main();
