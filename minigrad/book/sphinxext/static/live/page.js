// Give each example its buttons, and say of whatever it shows whether that still holds.
"use strict";

const liveRunner = new LiveRunner();
const liveExamples = [];

class LiveExample {
  constructor(data) {
    this.cell = JSON.parse(data.dataset.cell);
    this.code = this.cell.code;
    // An edit is filed under the book's own code, which both languages share.
    const repeats = liveExamples.filter((each) => each.cell.code === this.code).length;
    this.name = this.cell.exercise ? `answer ${this.cell.exercise}` : `edit ${liveBook.page} ${repeats} ${this.code}`;
    this.result = null; // of its last run: the basis, the code and the ending
    this.output = new LiveOutput(this.cell.number);
    this.sliders = [];
    this.status = liveElement("span", { className: "live-status", role: "status" });
    this.buttons = {};
    for (const name of ["run", "edit", "reset", "undo", "copy", "stop"]) {
      const title = name === "run" ? "Shift+Enter" : (liveWords[`${name}Title`] ?? "");
      // The second half of a double click may find another button in the place of the first.
      const onclick = (event) => event.detail > 1 || this[name]();
      this.buttons[name] = liveElement("button", { type: "button", className: `live-${name}`, title, onclick }, liveWords[name]);
    }
    const ariaLabel = liveSay(liveWords.example, this.cell.number);
    const number = liveElement("span", { className: "live-number" }, ariaLabel);
    this.bar = liveElement("div", { className: "live-bar" }, number, ...Object.values(this.buttons), this.status);
    this.recorded = data.previousElementSibling;
    this.bare = this.withoutOutputs(this.recorded);
    this.figure = data.closest(".plot-with-code")?.querySelector("figure.plot");
    this.figure?.setAttribute("data-stale", liveWords.stale);
    this.hasRecord = Boolean(this.figure || this.recorded.querySelector(".go, .gt"));
    this.element = liveElement("div", { className: "live", role: "group", ariaLabel, tabIndex: -1 });
    this.recorded.replaceWith(this.element);
    this.element.append(this.recorded, this.bare, this.bar, this.output.element);
    // A figure follows the sliders of the example before it, and repeats them, to have both in view.
    const before = liveExamples.at(-1);
    const isBeside = before?.element.closest("section") === this.element.closest("section");
    if (this.figure && isBeside && !before.figure) before.addSliders((before.follower = this));
    this.addSliders(this);
    this.element.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.run();
    });
  }

  // Pygments starts each line of code with its prompt.
  withoutOutputs(recorded) {
    const lines = [[]];
    for (const node of recorded.querySelector("pre").childNodes) {
      if (node.nodeType !== Node.TEXT_NODE) lines.at(-1).push(node.cloneNode(true));
      else node.data.split("\n").forEach((text, index) => (index ? lines.push([text]) : lines.at(-1).push(text)));
    }
    const code = lines.filter((line) => line.some((node) => node.className === "gp")).flatMap((line) => [...line, "\n"]);
    return liveElement("div", { className: "highlight" }, liveElement("pre", {}, ...(this.cell.echoes ? code : [])));
  }

  // What a fresh run goes through on its way here, and with what code.
  plan() {
    const above = this.cell.alone ? [] : liveExamples.slice(0, liveExamples.indexOf(this));
    const used = above.filter(({ cell }) => !cell.alone && !cell.skipped && cell.section === this.cell.section);
    return [...used, this].map((example) => ({ example, code: example.code }));
  }

  isAsRecorded(plan = this.plan()) {
    return plan.every(({ example, code }) => code === example.cell.code);
  }

  showsWhatItWouldGive(plan) {
    if (this.result) return this.result.basis === liveBasis(plan) && this.result.ending === "done";
    return !this.editor && (this.isAsRecorded(plan) || this.needsTooMuch);
  }

  // The reader's own code is tried as it is: it may no longer need what the book's did.
  needsOf(code) {
    return code === this.cell.code ? this.cell.needs : [];
  }

  get needsTooMuch() {
    return liveBook.route === "browser" && this.needsOf(this.code).length > 0;
  }

  // The buttons.

  run() {
    if (!this.needsTooMuch) return liveRunner.add(this);
    this.begin(this.plan());
    this.show({ kind: "missing", text: this.cell.needs.join(", ") });
    this.end("unable");
  }

  stop() {
    liveRunner.stop();
  }

  edit() {
    this.open();
    this.say("");
    this.editor.focus();
  }

  reset() {
    const { code } = this;
    this.close();
    this.change(this.cell.code);
    this.discarded = code === this.code ? undefined : code;
    this.result = null;
    this.output.clear();
    this.say("");
    this.buttons.edit.focus({ preventScroll: true });
  }

  undo() {
    this.change(this.discarded);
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
    this.status.textContent = liveWords.copied;
  }

  addSliders(host) {
    const sliders = new LiveSliders((code) => {
      this.steadily(sliders.element, () => this.change(code));
      this.run();
      this.follower?.run();
    });
    sliders.show(this.code);
    this.sliders.push(sliders);
    host.output.element.before(sliders.element);
  }

  // The code.

  open() {
    if (this.editor) return;
    this.editor = new LiveEditor(this.code, this.cell.number, (code) => this.change(code));
    this.bar.before(this.editor.element);
  }

  close() {
    this.editor?.element.remove();
    this.editor = undefined;
  }

  change(code) {
    if (code === this.code) return;
    this.take(code);
    this.isUnsaved = !liveWork.set(this.name, code === this.cell.code ? null : code);
    refreshExamples();
  }

  take(code) {
    this.code = code;
    this.discarded = undefined;
    if (code !== this.cell.code) this.open();
    this.editor?.show(code);
    for (const sliders of this.sliders) sliders.show(code);
  }

  // Whatever was saved, by this tab or another.
  load() {
    const code = liveWork.get(this.name)?.code ?? this.cell.code;
    if (code !== this.code) this.take(code);
  }

  // A run, as the runner tells it. The old output stays until there is a new one.

  begin(plan) {
    this.result = { basis: liveBasis(plan), code: plan.at(-1).code, ending: "running" };
    this.output.expire();
    this.refresh();
    return this.result;
  }

  show({ kind, text }) {
    if (kind === "missing") return this.output.note(liveSay(liveWords.missing[liveBook.route], text), ...liveHowToInstall());
    this.output.show({ kind, text });
    if (kind !== "verdict") return;
    const { state } = JSON.parse(text);
    this.result.verdict = state;
    if (this.result.code === this.code && this.code !== this.cell.code) liveWork.set(this.name, this.code, state);
  }

  end(ending, ...note) {
    this.result.ending = ending;
    if (note.length) this.output.note(...note);
    this.output.settle();
    this.refresh();
  }

  // A note for an example below, which this one holds up.
  blame(words) {
    const reveal = () => {
      this.element.closest("details")?.setAttribute("open", "");
      this.element.focus();
    };
    const link = liveElement("button", { type: "button", onclick: reveal }, liveSay(liveWords.goThere, this.cell.number));
    return [liveSay(words, this.cell.number), " ", link];
  }

  // What the reader sees.

  say(words) {
    this.news = words;
    this.refresh();
  }

  steadily(element, change) {
    const { top } = element.getBoundingClientRect();
    change();
    scrollBy({ top: element.getBoundingClientRect().top - top, behavior: "instant" });
  }

  refresh() {
    const busy = liveRunner.queue.includes(this);
    const plan = this.plan();
    const isAsRecorded = this.isAsRecorded(plan);
    const showsRecord = Boolean(this.figure) || (this.hasRecord && !this.editor);
    let state = showsRecord ? (isAsRecorded ? "recorded" : "stale") : "";
    if (this.result) state = this.result.basis === liveBasis(plan) ? this.result.ending : "stale";
    const hasRun = this.result && !["blocked", "unable"].includes(this.result.ending);
    const isBare = Boolean(this.cell.echoes && hasRun && !isAsRecorded);

    if (!busy && document.activeElement === this.buttons.stop) this.buttons.run.focus({ preventScroll: true });
    this.element.dataset.state = state;
    this.element.ariaBusy = String(busy);
    for (const record of [this.recorded, this.figure]) record?.classList.toggle("live-outdated", !isAsRecorded);
    this.recorded.hidden = Boolean(this.editor) || isBare;
    this.bare.hidden = Boolean(this.editor) || !isBare;
    this.buttons.stop.hidden = !busy;
    this.buttons.edit.hidden = Boolean(this.editor);
    this.buttons.reset.hidden = this.discarded !== undefined;
    this.buttons.reset.disabled = !this.editor && !this.result;
    this.buttons.undo.hidden = this.discarded === undefined;

    const words = [(busy && this.news) || liveWords.states[state === "done" && this.result.verdict] || liveWords[state]];
    if (this.isUnsaved) words.push(liveWords.notSaved);
    const text = words.filter(Boolean).join(" · ") + (this.needsTooMuch && !this.result ? " · " : "");
    if (text === this.said) return;
    this.said = text;
    this.status.replaceChildren(text.replace(/^ · /, ""), ...(text.endsWith(" · ") ? liveHowToInstall(liveWords.notHere) : []));
  }
}

function refreshExamples() {
  for (const example of liveExamples) example.refresh();
}

function liveHowToInstall(words = liveWords.install) {
  const href = `${"../".repeat(liveBook.page.split("/").length - 1)}start.html#install`;
  return [" ", liveElement("a", { href }, words)];
}

// An edit whose example the book has since changed has no place on the page, but is not lost.
function showOrphans() {
  document.querySelector(".live-orphans")?.remove();
  const orphans = liveWork.all(`edit ${liveBook.page} `).filter(({ name }) => !liveExamples.some((each) => each.name === name));
  if (!orphans.length) return;
  const rows = orphans.flatMap(({ name, code }) => [
    liveElement("pre", {}, code),
    liveElement("button", { type: "button", onclick: (event) => event.detail > 1 || liveWork.set(name, null) }, liveWords.discard),
  ]);
  const summary = liveElement("summary", {}, liveWords.orphans);
  document.querySelector("article.bd-article").append(liveElement("details", { className: "live-orphans" }, summary, ...rows));
}

for (const data of document.querySelectorAll(".example + [data-cell]")) liveExamples.push(new LiveExample(data));
for (const example of liveExamples) example.load();
refreshExamples();
showOrphans();
liveWork.watch((name) => {
  const example = liveExamples.find((each) => each.name === name);
  if (!example) return showOrphans();
  example.load();
  refreshExamples();
});
addEventListener("pagehide", () => {
  liveRunner.stop();
  liveRunner.forget();
});
