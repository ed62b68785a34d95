// The two Pythons that a page can use. Both take a cell and give the events of console.py.
//
// start() resolves when Python is ready. run(cell, onEvent) resolves when the cell has ended.
// interrupt() asks it to end, and says whether it could ask. close() ends Python at once.
// causeOfDeath() explains a run that gave no ending.
// Whatever goes wrong is thrown as a LiveFault, whose message is for the reader.
"use strict";

class LiveFault extends Error {}
class LiveExpired extends LiveFault {} // the server no longer has this page's kernel

// A Jupyter kernel behind `minigrad book`.
class KernelPython {
  closing = new AbortController();

  async start() {
    const { name } = await (await this.ask("start")).json();
    this.name = name;
    if (this.closing.signal.aborted) this.close();
  }

  async run(cell, onEvent) {
    const reply = await this.ask(`${this.name}/run`, { body: JSON.stringify(cell), signal: this.closing.signal });
    const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (;;) {
      const { value, done } = await reader.read().catch(() => ({ done: true }));
      if (done) return;
      const lines = (rest + value).split("\n");
      rest = lines.pop();
      for (const line of lines.filter(Boolean)) onEvent(JSON.parse(line));
    }
  }

  // Ctrl+C in the terminal ends the server, and the kernel with it.
  causeOfDeath() {
    return this.ask(`${this.name}/close`).then(() => new LiveFault(liveSay(liveWords.died)), (fault) => fault);
  }

  interrupt() {
    if (this.name) this.ask(`${this.name}/interrupt`).catch(() => {});
    return Boolean(this.name);
  }

  close() {
    this.closing.abort();
    if (this.name) this.ask(`${this.name}/close`, { keepalive: true }).catch(() => {});
  }

  async ask(path, options = {}) {
    const headers = { Authorization: `token ${liveToken()}` };
    const reply = await fetch(`/_kernels/${path}`, { method: "POST", headers, ...options }).catch(() => {
      throw new LiveFault(liveWords.noServer);
    });
    if (reply.status === 403) throw new LiveFault(liveWords.noToken);
    if (reply.status === 404) throw new LiveExpired(liveSay(liveWords.died));
    if (!reply.ok) throw new LiveFault(liveSay(liveWords.noStart, await reply.text()));
    return reply;
  }
}

// Pyodide, in a worker so that the page stays alive.
class BrowserPython {
  static HERE = document.currentScript.src;

  async start() {
    if (location.protocol === "file:") throw new LiveFault(liveWords.noFiles);
    const address = new URL("../../../_runtime/manifest.json", BrowserPython.HERE).href;
    const reply = await fetch(address, { cache: "no-cache" }).catch((error) => {
      throw new LiveFault(liveSay(liveWords.noStart, error.message));
    });
    const manifest = await reply.json().catch(() => null);
    if (!reply.ok || !manifest?.pyodide) throw new LiveFault(liveWords.noRuntime);
    if (this.closed) return;
    this.worker = new Worker(new URL("worker.js", BrowserPython.HERE), { type: "module" });
    await this.send({ manifest, address }, () => {}, liveWords.noStart);
  }

  run(cell, onEvent) {
    return this.send({ cell }, onEvent, liveWords.died);
  }

  causeOfDeath() {
    return new LiveFault(liveSay(liveWords.died));
  }

  // That would take shared memory, which needs headers that few hosts send.
  interrupt() {
    return false;
  }

  close() {
    this.closed = true;
    this.worker?.terminate();
  }

  send(message, onEvent, complaint) {
    return new Promise((resolve, reject) => {
      const fail = (detail) => reject(new LiveFault(liveSay(complaint, detail)));
      this.worker.onerror = (error) => fail(error.message);
      this.worker.onmessage = ({ data }) => {
        if (data.kind === "fault") fail(data.text);
        else if (data.kind === "idle") resolve();
        else onEvent(data);
      };
      this.worker.postMessage(message);
    });
  }
}
