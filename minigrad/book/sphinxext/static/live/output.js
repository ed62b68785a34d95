// Where a run's events are shown. Whatever the code prints stays text.
"use strict";

class LiveOutput {
  constructor(number) {
    this.number = number;
    this.element = liveElement("div", { className: "live-output", role: "log", ariaLabel: liveWords.output });
    this.pending = "";
  }

  clear() {
    this.pending = "";
    this.element.classList.remove("live-expired");
    this.element.replaceChildren();
  }

  // A new run has begun. What is shown stays, faded, until it gives something: under a slider, the
  // page would otherwise flicker and jump.
  expire() {
    this.flush();
    this.element.classList.add("live-expired");
    this.element.style.minHeight = `${this.element.offsetHeight}px`;
  }

  // The run has ended.
  async settle() {
    this.renew();
    this.flush();
    await this.drawing;
    await Promise.allSettled([...this.element.querySelectorAll("img")].map((image) => image.decode()));
    if (!this.element.classList.contains("live-expired")) this.element.style.minHeight = "";
  }

  renew() {
    if (this.element.classList.contains("live-expired")) this.clear();
  }

  show({ kind, text }) {
    this.renew();
    if (kind === "verdict") {
      this.verdict(JSON.parse(text));
    } else if (kind === "cut") {
      this.note(liveWords.cut);
    } else if (!["out", "err", "error"].includes(kind)) {
      const holder = liveElement("div", { className: "live-figure" });
      this.add(holder);
      this.drawing = liveFigure({ kind, text }, liveSay(liveWords.picture, this.number)).then(
        (figure) => holder.append(figure),
        (error) => holder.append(liveElement("pre", { className: "live-error" }, error.message)),
      );
    } else if (text) {
      if (this.element.lastChild?.className !== `live-${kind}`) {
        this.add(liveElement("pre", { className: `live-${kind}`, tabIndex: 0 }));
      }
      if (!this.pending) setTimeout(() => this.flush(), 50); // a loop prints faster than a page draws
      this.pending += text;
    }
  }

  // It goes above all that the answer printed.
  verdict({ state, reason, details }) {
    const sign = { passed: "✓", wrong: "✗", unstarted: "…" }[state];
    const report = details ? [liveElement("pre", { className: "live-report", tabIndex: 0 }, details)] : [];
    this.flush();
    this.element.prepend(liveElement("p", { className: `live-verdict live-${state}` }, `${sign} ${reason}`), ...report);
  }

  note(...parts) {
    this.add(liveElement("p", { className: "live-note" }, ...parts));
  }

  add(element) {
    this.renew();
    this.flush();
    this.element.append(element);
  }

  flush() {
    if (!this.pending) return;
    const box = this.element.lastChild;
    const follows = box.scrollHeight - box.scrollTop - box.clientHeight < 20;
    // A progress bar goes back to the start of its line, and writes over it.
    const lines = (box.textContent + this.pending).split(/\r?\n/);
    box.textContent = lines.map((line) => line.slice(line.slice(0, -1).lastIndexOf("\r") + 1)).join("\n");
    if (follows) box.scrollTop = box.scrollHeight;
    this.pending = "";
  }
}
