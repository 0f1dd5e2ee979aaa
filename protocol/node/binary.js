"use strict";
const { node } = require("./node.js");

/** Beside this file, which may be a bundle; and for a bundle, wherever Node would look for the package. */
const places = [node.join(node.folder, "bin/cardpipe")];
for (let folder = node.folder, below = ""; folder !== below; below = folder, folder = node.dirname(folder)) {
  places.push(node.join(folder, "node_modules/cardpipe/bin/cardpipe"));
}
const found = places.find((place) => node.existsSync(place));
const binaryPath = found || places[0];

/**
 * The worker to start, and where that was looked for.
 * @param {string | undefined} named
 */
function findWorker(named) {
  const command = named || process.env.CARDPIPE_BIN || found;
  return command ? { command, places: command } : { command: "cardpipe", places: `${places.join(", ")} and the PATH` };
}

module.exports = { binaryPath, findWorker };
