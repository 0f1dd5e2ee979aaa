// Prints readers and cards as they come and go. With real ones, drop `simulate` and the last three calls.
import { Client } from "cardpipe";

async function main() {
  const client = new Client({ simulate: "ton" });
  client.on("reader.added", ({ reader }) => console.log("plugged in:", reader));
  client.on("reader.removed", ({ reader }) => console.log("unplugged:", reader));
  client.on("card.inserted", ({ atr }) => console.log("tapped:", atr.toString("hex")));
  client.on("card.removed", ({ reader }) => console.log("lifted from:", reader));
  await client.reader.subscribe();

  await client.sim.remove();
  await client.sim.insert({ card: "default" });
  await client.close();
}

main();
