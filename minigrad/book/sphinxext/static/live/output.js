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
    this.element.replaceChildren();
  }

  show({ kind, text }) {
    if (kind === "cut") {
      this.note(liveWords.cut);
    } else if (!["out", "err", "error"].includes(kind)) {
      const holder = liveElement("div", { className: "live-figure" });
      this.add(holder);
      liveFigure({ kind, text }, liveSay(liveWords.picture, this.number)).then(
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

  note(...parts) {
    this.add(liveElement("p", { className: "live-note" }, ...parts));
  }

  add(element) {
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
