// Runs first in every frame. It notes each registration, since the browser tells neither origins nor refusals.
(() => {
  /** @typedef {Record<string, any>} Bag */
  /** @typedef {{ code: string, stack: string, name: string, annotations?: Bag, signal?: AbortSignal, isRefused?: boolean }} Entry */

  const context = /** @type {Bag} */ (document).modelContext;
  if (!context) return;
  const prototype = Object.getPrototypeOf(context);
  const { registerTool, getTools, executeTool } = prototype;
  const { stringify } = JSON;
  const TEXTS = ["name", "title", "description"];
  /** @type {Entry[]} */
  const entries = [];

  /** @param {string} key @param {any} value @returns {string} */
  function valueCode(key, value) {
    if (TEXTS.includes(key)) return stringify(String(value));
    if (typeof value === "function") return "() => {}";
    if (key === "exposedTo" && typeof value === "object" && value?.[Symbol.iterator]) {
      return stringify(Array.from(value, String));
    }
    try {
      return stringify(value) ?? "undefined";
    } catch {
      // JSON refuses a BigInt just as it refused this value.
      return key === "inputSchema" ? '{"type":1n}' : "{}";
    }
  }

  /** @param {any} object @param {string[]} inherited keys that the browser also reads from a prototype */
  function objectCode(object, inherited) {
    if (Object(object) !== object) return valueCode("", object);
    const keys = [...new Set([...inherited, ...Object.keys(object)])];
    const given = keys.filter((key) => key !== "signal" && object[key] !== undefined);
    return `{${given.map((key) => `${stringify(key)}:${valueCode(key, object[key])}`)}}`;
  }

  /** @param {any} tool @param {any} [options] @returns {Entry} */
  function entryOf(tool, options) {
    const fields = objectCode(tool, [...TEXTS, "inputSchema", "annotations", "execute"]);
    const code = `${fields},${objectCode(options ?? {}, ["exposedTo"])}`;
    const stack = String(new Error().stack);
    return { code, name: String(tool?.name), annotations: tool?.annotations, stack, signal: options?.signal };
  }

  /** @this {unknown} @param {[any, any]} given */
  prototype.registerTool = async function (...given) {
    const entry = entryOf(...given);
    entries.push(entry);
    try {
      return await registerTool.apply(this, given);
    } catch (error) {
      entry.isRefused = true;
      throw error;
    }
  };

  /** @returns {Promise<Bag[]>} */
  async function ownTools() {
    const tools = await getTools.call(context);
    // Chrome 160 renames `window` to `source`.
    return tools.filter((/** @type {Bag} */ tool) => (tool.source ?? tool.window) === window);
  }

  /** @param {Document | ShadowRoot} root @returns {ShadowRoot[]} */
  function shadowRootsIn(root) {
    const own = [...root.querySelectorAll("*")].flatMap((element) => element.shadowRoot ?? []);
    return own.flatMap((inner) => [inner, ...shadowRootsIn(inner)]);
  }

  async function snapshot() {
    // A frame that is not allowed tools has none that an agent could see.
    const tools = await ownTools().catch(() => null);
    const shadowRoots = shadowRootsIn(document);
    const forms = [document, ...shadowRoots].flatMap((root) => [...root.querySelectorAll("form[toolname]")]);
    const standing = entries.filter((entry) => !entry.signal?.aborted);
    const seen = new Set([
      ...standing.filter((entry) => !entry.isRefused).map((entry) => entry.name),
      ...forms.map((form) => Element.prototype.getAttribute.call(form, "toolname")),
    ]);
    const unseen = (tools ?? []).filter((tool) => !seen.has(tool.name));
    const listed = (tools ?? []).map(({ name, inputSchema, annotations }) => ({ name, inputSchema, annotations }));
    // A tool that the browser took and does not list cannot be called, which `--run` must say.
    const unlisted = standing.filter((entry) => tools && !entry.isRefused && !tools.some((it) => it.name === entry.name));
    for (const { name, annotations } of unlisted) {
      const [readOnlyHint, consequentialHint] = [annotations?.readOnlyHint, annotations?.consequentialHint].map(Boolean);
      listed.push({ name, inputSchema: null, annotations: { readOnlyHint, consequentialHint } });
    }
    const rest = unseen.map(({ name, description, inputSchema, annotations }) =>
      entryOf({ name, description, inputSchema: inputSchema ?? undefined, annotations: annotations ?? undefined, execute() {} }),
    );
    return {
      url: location.href,
      isDenied: !tools && standing.length + forms.length > 0,
      html: tools ? (document.documentElement?.getHTML({ shadowRoots }) ?? "") : "",
      registrations: tools ? [...standing, ...rest].map(({ code, stack }) => ({ code, stack })) : [],
      tools: listed,
    };
  }

  /** @param {string} name @param {unknown} input @returns {Promise<Bag>} */
  async function call(name, input) {
    const tool = (await ownTools()).find((it) => it.name === name);
    if (!tool) return { refusal: "`getTools()` does not list it" };
    try {
      return { output: (await executeTool.call(context, tool, input)) ?? null };
    } catch (error) {
      // What a tool throws arrives as an `UnknownError`.
      if (/** @type {Error} */ (error).name === "UnknownError") throw error;
      return { refusal: String(error) };
    }
  }

  // One JSON string crosses to the linter, with lone surrogates mended, which JSON readers refuse.
  /** @param {(...given: any[]) => Promise<unknown>} work */
  const asJson = (work) => (/** @type {any[]} */ ...given) =>
    work(...given).then((result) => stringify(result ?? null, (_, it) => (typeof it === "string" ? it.toWellFormed() : it)));
  Object.defineProperty(window, Symbol.for("webmcp-lint"), { value: { snapshot: asJson(snapshot), call: asJson(call) } });
})();
