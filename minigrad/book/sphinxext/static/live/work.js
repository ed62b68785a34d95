// Keep the reader's edits and answers: in the browser, and under `minigrad book` on disk as well.
//
// An entry is { name, code, time, verdict }. Its code is null once it has been reset. Of two entries
// with one name, the later wins. Both languages and all tabs share them.
"use strict";

const liveBook = {
  ...document.currentScript.dataset, // its route and this page's name
  site: new URL("../../../", document.currentScript.src).pathname,
};

const liveWork = (() => {
  const PREFIX = `minigrad-work ${liveBook.site} `;
  const entries = new Map();
  const listeners = [];
  const unsent = new Set();
  let sending = false;

  function stored(prefix) {
    try {
      const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
      return keys.sort().map((key) => [key.slice(prefix.length), localStorage.getItem(key)]);
    } catch {
      return []; // without storage, work lasts as long as the page
    }
  }

  function parse(text) {
    try {
      const entry = JSON.parse(text);
      return typeof entry.name === "string" && (entry.code === null || typeof entry.code === "string") ? entry : null;
    } catch {
      return null;
    }
  }

  // Take an entry in, if it is news. Says whether the browser could keep it.
  function adopt(entry) {
    if (!entry || entries.get(entry.name)?.time >= entry.time) return true;
    entries.set(entry.name, entry);
    for (const listener of listeners) listener(entry.name);
    try {
      localStorage.setItem(PREFIX + entry.name, JSON.stringify(entry));
      return true;
    } catch {
      return false;
    }
  }

  function readStorage() {
    for (const [, text] of stored(PREFIX)) adopt(parse(text));
  }

  // Release 0.1.0 kept bare code under the book's own, and an answer apart for each language, with
  // its call of check(). Those keys are left where they are.
  function carryOver() {
    const CHECK = /\n*^from minigrad\.classroom import check\s*^check\("([^"]+)", globals\(\), "\w+"\)$/m;
    const old = new Map();
    for (const [key, code] of stored(`minigrad-edit ${liveBook.site}`)) {
      if (!/^(?:(?:chapters|api|reference)\/)?[^/ ]+ \d+ /.test(key)) continue; // a site in a folder below
      const exercise = CHECK.exec(key)?.[1];
      const name = exercise ? `answer ${exercise}` : `edit ${key}`;
      const text = exercise ? `${code.replace(CHECK, "").trimEnd()}\n` : code;
      old.set(name, [...new Set([...(old.get(name) ?? []), text])]);
    }
    for (const [name, [first, second]] of old) {
      const other = second ? `\n# ${liveWords.otherAnswer}\n${second.replace(/^(?=.)/gm, "# ")}` : "";
      adopt({ name, code: first + other, time: 1 });
    }
  }

  async function ask(path, entry) {
    const body = entry && JSON.stringify(entry);
    const headers = { Authorization: `token ${liveToken()}` };
    const reply = await fetch(`/_work/${path}`, { method: "POST", headers, body, keepalive: body?.length < 16000 });
    if (!reply.ok) throw new Error(await reply.text());
    return reply.json();
  }

  const hasServer = () => liveBook.route === "kernel" && Boolean(liveToken());

  async function send() {
    if (sending || !hasServer()) return;
    sending = true;
    for (const name of unsent) { // which also meets the names that are added meanwhile
      unsent.delete(name);
      await ask("save", entries.get(name)).catch(() => {}); // the next page's sync tries again
    }
    sending = false;
  }

  async function sync() {
    readStorage();
    const kept = hasServer() && (await ask("load").catch(() => null));
    if (!kept) return;
    kept.forEach(adopt);
    const times = new Map(kept.map((entry) => [entry.name, entry.time]));
    for (const { name, time } of entries.values()) if (!(times.get(name) >= time)) unsent.add(name);
    send();
  }

  readStorage();
  carryOver();
  addEventListener("storage", ({ key, newValue }) => key?.startsWith(PREFIX) && adopt(parse(newValue)));
  for (const event of ["pageshow", "focus"]) addEventListener(event, sync);
  addEventListener("pagehide", () => unsent.forEach((name) => hasServer() && ask("save", entries.get(name)).catch(() => {})));

  return {
    get: (name) => (entries.get(name)?.code == null ? undefined : entries.get(name)),
    all: (prefix) => [...entries.values()].filter((entry) => entry.name.startsWith(prefix) && entry.code !== null),
    watch: (listener) => listeners.push(listener),
    // Says whether the work is safe.
    set(name, code, verdict) {
      const time = Math.max(Date.now(), (entries.get(name)?.time ?? 0) + 1);
      const isKept = adopt({ name, code, time, verdict });
      unsent.add(name);
      send();
      return isKept || hasServer();
    },
  };
})();
