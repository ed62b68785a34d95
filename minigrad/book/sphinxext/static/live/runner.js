// The one rule for running: an example gives what a fresh run of the page, as it is now edited, would.
//
// An example's plan is the examples that such a run would go through, ending with itself. Python goes
// back to the latest point of the plan that it remembers, and runs the rest.
"use strict";

// Code that was started and did not end, so that running an example below does not start it again.
// It is noted beforehand, since a reader may reload the page in place of pressing Stop.
const liveUnfinished = {
  key: `minigrad-unfinished ${liveBook.site}${liveBook.page}`,
  known: [],

  // An edited example is to blame itself. Any other is only as it is because of the edits above it.
  mark(plan) {
    const culprits = plan.filter(({ example, code }) => code !== example.cell.code);
    const steps = culprits.includes(plan.at(-1)) ? plan.slice(-1) : plan;
    return culprits.length && liveArchive.crc32(new TextEncoder().encode(liveBasis(steps)));
  },

  read() {
    try {
      this.known = [...JSON.parse(localStorage.getItem(this.key))];
    } catch {} // without storage, the page alone remembers
    return this.known;
  },

  has(plan) {
    return this.read().includes(this.mark(plan));
  },

  set(plan, isUnfinished) {
    const mark = this.mark(plan);
    if (!mark) return;
    this.known = [...this.read().filter((each) => each !== mark), ...(isUnfinished ? [mark] : [])].slice(-20);
    try {
      localStorage.setItem(this.key, JSON.stringify(this.known));
    } catch {}
  },
};

const liveHistory = (plan) => plan.map(({ example, code }) => [example.cell.number, code]);
const liveBasis = (plan) => JSON.stringify(liveHistory(plan)); // all that a result depends on

class LiveRunner {
  static PATIENCE = 1500; // milliseconds that an interrupt gets, before Python is ended instead
  static SLOW = 15000; // milliseconds of running in the browser, after which the reader is told why

  queue = []; // the examples that the reader has asked for; the first is under way
  plan = []; // that of the first
  python = null;
  stopping = null;

  async add(example) {
    const isUnderWay = this.queue[0] === example && liveBasis(this.plan) === liveBasis(example.plan());
    if (isUnderWay && !this.stopping) return;
    if (this.stopping) await this.idle;
    const waiting = this.queue.indexOf(example, 1);
    if (waiting > 0) this.queue.splice(waiting, 1);
    this.queue.push(example);
    if (this.queue.length === 1) this.idle = this.work();
    else if (this.queue[0] !== example) example.say(liveWords.waiting);
  }

  async work() {
    while (this.queue.length) {
      this.plan = this.queue[0].plan();
      await this.attempt(this.plan);
      clearTimeout(this.stopping);
      const dropped = this.queue.splice(0, this.stopping ? Infinity : 1);
      this.stopping = null;
      for (const each of dropped) each.say(this.queue.includes(each) ? liveWords.waiting : "");
    }
  }

  stop() {
    if (this.stopping || !this.queue.length) return;
    const wait = this.python?.interrupt() ? LiveRunner.PATIENCE : 0;
    this.stopping = setTimeout(() => this.abandon(), wait);
  }

  forget() {
    this.python?.close();
    this.python = null;
  }

  async attempt(plan, retries = 1) {
    const abandoned = new Promise((_, reject) => {
      this.abandon = () => reject(new LiveFault(liveWords.forgotten));
    });
    try {
      await this.runThrough(plan, (step) => Promise.race([step, abandoned]));
    } catch (fault) {
      this.forget();
      if (fault instanceof LiveExpired && retries && !this.stopping) return this.attempt(plan, retries - 1);
      const { example } = plan.at(-1);
      if (example.result?.basis !== liveBasis(plan) || example.result.ending !== "stopped") example.begin(plan);
      example.end(this.stopping ? "stopped" : "failed", fault.message);
    }
  }

  async runThrough(plan, unlessAbandoned) {
    const { example } = plan.at(-1);
    const decline = (ending, ...note) => {
      example.begin(plan);
      example.end(ending, ...note);
    };
    const endless = plan.slice(0, -1).find((_, index) => liveUnfinished.has(plan.slice(0, index + 1)));
    if (endless) return decline("blocked", ...endless.example.blame(liveWords.earlierStopped));
    if (!this.python) {
      example.say(liveBook.route === "kernel" ? liveWords.starting : liveWords.loading);
      this.python = liveBook.route === "kernel" ? new KernelPython() : new BrowserPython();
      await unlessAbandoned(this.python.start());
    }
    example.say(liveWords.running);
    let start = 0;
    if (!example.cell.alone) {
      const onEvent = ({ kind, text }) => kind === "resumed" && (start = Number(text));
      const ending = await unlessAbandoned(this.ask({ resume: liveHistory(plan.slice(0, -1)) }, onEvent));
      if (ending !== "done") throw new LiveFault(liveWords.forgotten);
    }
    for (let length = start + 1; length < plan.length && !this.stopping; length++) {
      const earlier = plan[length - 1].example;
      example.say(liveSay(liveWords.earlier, earlier.cell.number));
      const ending = await this.runLast(plan.slice(0, length), unlessAbandoned, earlier.showsWhatItWouldGive(plan.slice(0, length)));
      if (ending === "failed") return decline("blocked", ...earlier.blame(liveWords.earlierFailed));
      if (ending === "stopped") return decline("stopped");
    }
    if (this.stopping) return decline("stopped");
    example.say(liveWords.running);
    await this.runLast(plan, unlessAbandoned, false);
  }

  // A quiet example already shows its output, and the page should not jump.
  async runLast(plan, unlessAbandoned, isQuiet) {
    const { example, code } = plan.at(-1);
    const { python } = this;
    const held = [];
    const explain = () => this.queue[0]?.status.append(" ", liveWords.slow);
    const timer = liveBook.route === "browser" && setTimeout(explain, LiveRunner.SLOW);
    const result = isQuiet || example.begin(plan);
    const isWanted = () => example.result === result; // the reader may reset it meanwhile
    const onEvent = (event) => (isQuiet ? held.push(event) : python === this.python && isWanted() && example.show(event));
    let ending = "stopped";
    liveUnfinished.set(plan, true);
    try {
      ending = await unlessAbandoned(this.ask({ ...example.cell, code, needs: example.needsOf(code) }, onEvent));
      liveUnfinished.set(plan, ending === "stopped");
      return ending;
    } finally {
      clearTimeout(timer);
      if (isQuiet && ending === "failed") {
        example.begin(plan);
        for (const event of held) example.show(event);
      }
      if (isQuiet ? ending === "failed" : isWanted()) example.end(ending);
    }
  }

  // Gives how the request ended. An interrupt that falls outside the reader's code leaves no ending.
  async ask(request, onEvent) {
    const { python } = this;
    let ending;
    await python.run(request, (event) => (event.kind === "end" ? (ending = event.text) : onEvent(event)));
    if (!ending) throw this.stopping ? new LiveFault(liveWords.forgotten) : await python.causeOfDeath();
    return ending;
  }
}
