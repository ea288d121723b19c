// Runs each program in the JSON file that is named, once for every setting of its flags, and prints what it registered.

import { readFileSync } from "node:fs";
import vm from "node:vm";

/** @typedef {{ name: string, description: string, exposedTo: string[] }} Registered */

/** @type {{ flags: number, programs: [string, string][][] }} */
const { flags, programs } = JSON.parse(readFileSync(process.argv[2], "utf8"));

/**
 * @param {[string, string][]} files
 * @param {number} setting One bit for each flag.
 * @returns {Promise<Registered[]>}
 */
async function run(files, setting) {
  /** @type {Registered[]} */
  const registered = [];
  /** @type {(() => void)[]} */
  const tasks = [];
  /** @param {string} key */
  const getItem = (key) => (key === "list" ? `[${"1".repeat(setting % 2)}]` : (setting >> Number(key)) % 2 ? "on" : null);
  const context = vm.createContext({
    document: {
      modelContext: {
        /** @type {(tool: Registered, options?: { exposedTo?: string[] }) => void} */
        registerTool: ({ name, description }, options) => {
          registered.push({ name, description, exposedTo: [...(options?.exposedTo ?? [])] });
        },
      },
    },
    localStorage: { getItem },
    /** @param {() => void} task */
    setTimeout: (task) => tasks.push(task),
    /** @type {(event: string, task: () => void) => number} */
    addEventListener: (_, task) => tasks.push(task, task),
    /** @param {string} address */
    fetch: (address) =>
      new Promise((resolve, reject) => tasks.push(() => (address === "/data" && getItem("1") ? reject : resolve)(null))),
  });
  const modules = new Map(files.map(([path, text]) => [`./${path}`, new vm.SourceTextModule(text, { context })]));
  const [main] = modules.values();
  await main.link((specifier) => modules.get(specifier) ?? main);
  const done = main.evaluate();
  for (let turn = 0; turn < 200; turn++) {
    await new Promise(setImmediate);
    // The order of tasks is the page's to choose.
    const task = setting % 3 ? tasks.shift() : tasks.pop();
    if (!task) break;
    task();
  }
  await Promise.race([done, new Promise(setImmediate)]);
  return registered;
}

const results = [];
for (const files of programs) {
  const settings = Array.from({ length: 2 ** flags }, (_, setting) => run(files, setting));
  results.push((await Promise.all(settings)).flat());
}
console.log(JSON.stringify(results));
