#!/usr/bin/env node
// @ts-check
"use strict";

const { spawnSync } = require("node:child_process");

/** @returns {string} */
function findBinary() {
  const platform = `${process.platform}-${process.arch}`;
  try {
    return require.resolve(`webmcp-lint-${platform}/webmcp-lint${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    console.error(`webmcp-lint: the package webmcp-lint-${platform} is not installed, or there is none for this platform`);
    process.exit(2);
  }
}

const { status, signal, error } = spawnSync(findBinary(), process.argv.slice(2), { stdio: "inherit" });
if (error) console.error(`webmcp-lint: ${error.message}`);
if (signal) process.kill(process.pid, signal);
process.exit(status ?? 2);
