// Give each example its buttons, and run the examples of a page in order in one Python.
"use strict";

(() => {
  const { route, page } = document.currentScript.dataset;
  const site = new URL("../../../", document.currentScript.src).pathname;
  const PATIENCE = 1500; // milliseconds that an interrupt gets, before Python is ended instead
  const SLOW = 15000; // milliseconds of running in the browser, after which the reader is told why
  const examples = [];

  // Edits are filed under the book's own code, so that both languages share them.
  const edits = {
    key: (code) => `minigrad-edit ${site}${page} ${examples.filter((e) => e.cell.code === code).length} ${code}`,
    get(key) {
      try {
        return localStorage.getItem(key);
      } catch {
        return null;
      }
    },
    set(key, code) {
      try {
        if (code === null) localStorage.removeItem(key);
        else localStorage.setItem(key, code);
      } catch {} // without storage, an edit lasts as long as the page
    },
  };

  class Example {
    constructor(data) {
      this.cell = JSON.parse(data.dataset.cell);
      this.key = edits.key(this.cell.code);
      this.code = this.cell.code;
      this.ran = null; // the code that the page's Python has run for it
      this.output = new LiveOutput(this.cell.number);
      this.status = liveElement("span", { className: "live-status", role: "status" });
      this.buttons = {};
      for (const name of ["run", "stop", "edit", "reset", "undo", "copy", "restart"]) {
        const title = name === "run" ? "Shift+Enter" : (liveWords[`${name}Title`] ?? "");
        const properties = { type: "button", className: `live-${name}`, title, onclick: () => this[name]() };
        this.buttons[name] = liveElement("button", properties, liveWords[name]);
      }
      this.bar = liveElement("div", { className: "live-bar" }, ...Object.values(this.buttons), this.status);
      this.recorded = data.previousElementSibling;
      const ariaLabel = liveSay(liveWords.example, this.cell.number);
      this.element = liveElement("div", { className: "live", role: "group", ariaLabel, tabIndex: -1 });
      this.recorded.replaceWith(this.element);
      this.element.append(this.recorded, this.bar, this.output.element);
      this.element.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" || !event.shiftKey || event.isComposing) return;
        event.preventDefault();
        this.run();
      });
      const saved = edits.get(this.key);
      if (saved !== null) this.open(saved);
      this.say("");
    }

    // The reader's own code is tried as it is: it may no longer need what the book's did.
    get needs() {
      return this.code === this.cell.code ? this.cell.needs : [];
    }

    get isBeyondTheBrowser() {
      return route === "browser" && this.needs.length > 0;
    }

    run() {
      if (this.isBeyondTheBrowser) {
        this.output.clear();
        const hasResult = this.cell.echoes || this.element.closest(".plot-with-code");
        this.lacks(this.needs.join(", "), hasResult ? liveWords.recorded : "");
      } else {
        runner.add(this);
      }
    }

    stop() {
      runner.stop();
    }

    restart() {
      runner.forget();
      this.say(liveWords.restarted);
      this.buttons.run.focus();
    }

    edit() {
      this.open(this.code);
      this.editor.focus();
    }

    reset() {
      this.discarded = this.code === this.cell.code ? undefined : this.code;
      this.editor?.element.remove();
      this.editor = undefined;
      this.change(this.cell.code);
      this.output.clear();
      this.say("");
      this.buttons.edit.focus();
    }

    undo() {
      this.open(this.discarded);
      this.editor.focus();
    }

    async copy() {
      try {
        await navigator.clipboard.writeText(this.code);
      } catch { // only secure addresses have a clipboard, and a classroom's server may not be one
        const area = liveElement("textarea", { value: this.code, readOnly: true });
        this.bar.append(area);
        area.select();
        document.execCommand("copy");
        area.remove();
        this.buttons.copy.focus();
      }
      this.say(liveWords.copied);
    }

    open(code) {
      this.discarded = undefined;
      this.editor = new LiveEditor(code, this.cell.number, (changed) => this.change(changed));
      this.bar.before(this.editor.element);
      this.change(code);
    }

    change(code) {
      this.code = code;
      edits.set(this.key, code === this.cell.code ? null : code);
      if (runner.queue.includes(this)) this.refresh();
      else this.say("");
    }

    lacks(names, more = "") {
      this.output.note(liveSay(liveWords.missing[route], names), " ", more);
    }

    say(words) {
      this.status.textContent = words || (this.isBeyondTheBrowser ? liveWords.notHere : "");
      this.refresh();
    }

    refresh() {
      const busy = runner.queue.includes(this);
      if (!busy && document.activeElement === this.buttons.stop) this.buttons.run.focus();
      this.element.ariaBusy = String(busy);
      this.recorded.hidden = Boolean(this.editor);
      this.buttons.run.ariaDisabled = String(busy);
      this.buttons.stop.hidden = !busy;
      this.buttons.edit.hidden = Boolean(this.editor);
      this.buttons.reset.hidden = this.discarded !== undefined;
      this.buttons.reset.disabled = !this.editor && !this.output.element.hasChildNodes();
      this.buttons.undo.hidden = this.discarded === undefined;
      this.buttons.restart.hidden = runner.latest !== this || runner.queue.length > 0;
    }
  }

  const runner = {
    queue: [], // the examples that the reader has asked for; the first is under way
    python: null,
    latest: null,
    stopping: null,

    async add(example) {
      if (this.queue.includes(example)) return;
      this.queue.push(example);
      example.say(liveWords.waiting);
      if (this.queue.length > 1) return;
      while (this.queue.length) {
        const [current] = this.queue;
        const ending = await this.attempt(current);
        clearTimeout(this.stopping);
        const dropped = this.queue.splice(0, this.stopping ? Infinity : 1);
        this.stopping = null;
        this.latest = this.python && current;
        for (const each of dropped) each.say(liveWords[each === current ? ending : "stopped"]);
        for (const each of examples) each.refresh();
      }
    },

    stop() {
      if (this.stopping) return;
      const wait = this.python?.interrupt() ? PATIENCE : 0;
      this.stopping = setTimeout(() => this.abandon(), wait);
    },

    forget() {
      this.python?.close();
      this.python = this.latest = null;
      for (const each of examples) each.ran = null;
    },

    async attempt(example, retries = 1) {
      example.output.clear();
      const abandoned = new Promise((_, reject) => {
        this.abandon = () => reject(new LiveFault(liveWords.forgotten));
      });
      try {
        return await this.runThrough(example, (step) => Promise.race([step, abandoned]));
      } catch (fault) {
        this.forget();
        if (fault instanceof LiveExpired && retries && !this.stopping) return this.attempt(example, retries - 1);
        example.output.note(fault.message);
        return this.stopping ? "stopped" : "failed";
      }
    },

    // Run an example, after those above it that have not run as they now stand.
    async runThrough(example, unlessAbandoned) {
      if (!this.python) {
        example.say(route === "kernel" ? liveWords.starting : liveWords.loading);
        this.python = route === "kernel" ? new KernelPython() : new BrowserPython();
        await unlessAbandoned(this.python.start());
      }
      for (const earlier of example.cell.alone ? [] : examples.slice(0, examples.indexOf(example))) {
        if (earlier.ran === earlier.code || earlier.cell.alone || earlier.cell.skipped) continue;
        if (earlier.isBeyondTheBrowser || this.stopping) continue;
        example.say(liveSay(liveWords.earlier, earlier.cell.number));
        if ((await unlessAbandoned(this.runOne(earlier, true))) !== "failed") continue;
        const label = liveSay(liveWords.goThere, earlier.cell.number);
        const link = liveElement("button", { type: "button", onclick: () => reveal(earlier.element) }, label);
        example.output.note(liveWords.earlierFailed, " ", link);
        return "failed";
      }
      if (this.stopping) return "stopped";
      example.say(liveWords.running);
      return unlessAbandoned(this.runOne(example, false));
    },

    async runOne(example, isForAnother) {
      const { code, needs, output, cell } = example;
      const { python } = this;
      // What follows was computed from the old code, and must run again before it is used.
      if (!cell.alone && example.ran !== code) {
        for (const later of examples.slice(examples.indexOf(example))) later.ran = null;
      }
      // An untouched example already shows its output, and the page should not jump.
      const isQuiet = isForAnother && !example.editor && !output.element.hasChildNodes();
      const held = [];
      const show = ({ kind, text }) => (kind === "missing" ? example.lacks(text) : output.show({ kind, text }));
      let ending;
      output.clear();
      const explain = () => python === this.python && this.queue[0]?.status.append(" ", liveWords.slow);
      const timer = route === "browser" && setTimeout(explain, SLOW);
      await python.run({ ...cell, code, needs }, (event) => {
        if (event.kind === "end") ending = event.text;
        else if (isQuiet) held.push(event);
        else show(event);
      });
      clearTimeout(timer);
      if (!ending) throw new LiveFault(this.stopping ? liveWords.forgotten : liveSay(liveWords.died));
      if (ending === "failed") held.forEach(show);
      output.flush();
      if (python === this.python && (ending === "done" || ending === "unable")) example.ran = code;
      if (isForAnother) example.say(liveWords[ending]);
      return ending;
    },
  };

  function reveal(element) {
    element.closest("details")?.setAttribute("open", "");
    element.focus();
  }

  for (const data of document.querySelectorAll(".example + [data-cell]")) examples.push(new Example(data));
  addEventListener("pagehide", () => {
    runner.forget();
    if (runner.queue.length) runner.stop();
  });
})();
