// @ts-check
// Usage: node packaging/npm/pack.mjs OUT PLATFORM=BINARY...
// Writes to OUT one npm tarball for each binary, such as linux-x64=target/release/webmcp-lint, and the launcher's.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const repository = fileURLToPath(new URL("../..", import.meta.url));
const [out, ...binaries] = process.argv.slice(2);
if (!out || binaries.length === 0) {
  console.error("usage: node pack.mjs OUT PLATFORM=BINARY...");
  process.exit(2);
}

/**
 * @param {string} key
 * @returns {string | undefined}
 */
function cargoField(key) {
  return readFileSync(join(repository, "Cargo.toml"), "utf8").match(`\n${key} = "(.*)"`)?.[1];
}

/**
 * @param {Record<string, unknown>} manifest
 * @param {string} program The file to ship.
 * @param {string} name Its name in the package.
 * @returns {void}
 */
function pack(manifest, program, name) {
  const folder = mkdtempSync(join(tmpdir(), "webmcp-lint-"));
  const shared = { version: cargoField("version"), description: cargoField("description"), license: cargoField("license") };
  writeFileSync(join(folder, "package.json"), JSON.stringify({ ...manifest, ...shared }, null, 2));
  for (const file of ["LICENSE", "README.md"]) copyFileSync(join(repository, file), join(folder, file));
  copyFileSync(program, join(folder, name));
  chmodSync(join(folder, name), 0o755);
  execFileSync("npm", ["pack", "--silent", "--pack-destination", resolve(out)], { cwd: folder, stdio: "inherit" });
  rmSync(folder, { recursive: true });
}

mkdirSync(out, { recursive: true });
/** @type {Record<string, string | undefined>} */
const optionalDependencies = {};
for (const [platform, binary] of binaries.map((entry) => entry.split("="))) {
  const [os, cpu] = platform.split("-");
  const name = `webmcp-lint-${platform}`;
  pack({ name, os: [os], cpu: [cpu] }, binary, os === "win32" ? "webmcp-lint.exe" : "webmcp-lint");
  optionalDependencies[name] = cargoField("version");
}
const launcher = { name: "webmcp-lint", bin: "launcher.cjs", engines: { node: ">=18" }, optionalDependencies };
pack(launcher, join(repository, "packaging/npm/launcher.cjs"), "launcher.cjs");
