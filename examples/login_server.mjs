// The server of login.py: checks a raw signature with WebCrypto. Its arguments are the PEM, the challenge and that.
import { webcrypto } from "node:crypto";

async function main() {
  const [pem, challenge, signature] = process.argv.slice(-3);
  const spki = Buffer.from(pem.replace(/-----.*-----/g, ""), "base64");
  const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const key = await webcrypto.subtle.importKey("spki", spki, algorithm, false, ["verify"]);
  const isValid = await webcrypto.subtle.verify(algorithm, key, Buffer.from(signature, "hex"), Buffer.from(challenge, "hex"));
  console.log("WebCrypto verifies:", isValid);
  return isValid ? 0 : 1;
}

main().then((status) => (process.exitCode = status));
