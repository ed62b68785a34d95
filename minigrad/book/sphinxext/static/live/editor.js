// A small editor for Python: a text area with invisible letters, over a coloured copy of its text.
"use strict";

class LiveEditor {
  static INDENT = "    ";
  // Each group is named after its class in Pygments, so the theme's colours apply.
  static TOKENS = new RegExp(
    [
      /(?<c1>#.*)/,
      /(?<s2>(?:\b[rbf]{1,2})?(?:"""[^]*?"""|'''[^]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'))/,
      /(?<k>\b(?:and|as|assert|break|class|continue|def|del|elif|else|except|finally|for|from|global|if|import|in|is|lambda|nonlocal|not|or|pass|raise|return|try|while|with|yield|True|False|None)\b)/,
      /(?<mf>\b\d[\d_]*\.?\d*(?:e[-+]?\d+)?)/,
      /\w+|\s+|./,
    ].map((pattern) => pattern.source).join("|"),
    "gu",
  );

  constructor(code, number, onChange) {
    this.area = liveElement("textarea", { value: code, spellcheck: false, wrap: "off", rows: 1 });
    this.painted = liveElement("pre", { ariaHidden: "true" });
    const hint = liveElement("p", { className: "live-keys", id: `live-keys-${number}` }, liveWords.keys);
    const layers = liveElement("div", { className: "live-layers highlight" }, this.painted, this.area);
    this.element = liveElement("div", { className: "live-editor" }, layers, hint);
    this.area.setAttribute("aria-label", liveSay(liveWords.example, number));
    this.area.setAttribute("aria-describedby", hint.id);
    for (const help of ["autocapitalize", "autocorrect", "autocomplete"]) this.area.setAttribute(help, "off");

    // A reader who tabs into the editor, or presses Esc, is passing through: Tab moves on.
    this.takesTab = false;
    this.area.addEventListener("blur", () => (this.takesTab = false));
    this.area.addEventListener("click", () => (this.takesTab = true));
    this.area.addEventListener("keydown", (event) => this.onKey(event));
    this.area.addEventListener("beforeinput", (event) => this.beforeInput(event));
    this.area.addEventListener("input", () => {
      this.paint();
      onChange(this.area.value);
    });
    this.paint();
  }

  show(code) {
    if (this.area.value === code) return;
    this.area.value = code;
    this.paint();
  }

  focus() {
    this.area.focus({ preventScroll: true });
    this.takesTab = true;
  }

  onKey(event) {
    if (event.isComposing || event.ctrlKey || event.altKey || event.metaKey || event.key === "Shift") return;
    if (event.key !== "Tab") {
      this.takesTab = event.key !== "Escape";
    } else if (this.takesTab) {
      event.preventDefault();
      this.indent(event.shiftKey);
    }
  }

  // A phone's keyboard names no keys, but it does say what it is about to do.
  beforeInput(event) {
    const { value, selectionStart: start, selectionEnd: end } = this.area;
    const before = value.slice(this.lineStart(start), start);
    if (event.inputType === "insertLineBreak") {
      event.preventDefault();
      const deeper = /^[^#]*[:([{]\s*(#.*)?$/.test(before) ? LiveEditor.INDENT : "";
      this.replace(start, end, "\n" + /^ */.exec(before)[0] + deeper);
    } else if (event.inputType === "deleteContentBackward" && start === end && /^ {2,}$/.test(before)) {
      this.area.setSelectionRange(start - (before.length % 4 || 4), end);
    }
  }

  indent(outwards) {
    const { value, selectionStart: start, selectionEnd: end } = this.area;
    const first = this.lineStart(start);
    if (!outwards && start === end) {
      return this.replace(start, end, LiveEditor.INDENT.slice((start - first) % 4));
    }
    const last = (value + "\n").indexOf("\n", Math.max(start, end - 1));
    const old = value.slice(first, last);
    const text = outwards ? old.replace(/^ {1,4}/gm, "") : old.replace(/^(?=.)/gm, LiveEditor.INDENT);
    if (text === old) return;
    this.replace(first, last, text);
    const caret = Math.max(first, start + text.length - old.length);
    this.area.setSelectionRange(...(start === end ? [caret, caret] : [first, first + text.length]));
  }

  lineStart(position) {
    return this.area.value.slice(0, position).lastIndexOf("\n") + 1;
  }

  // execCommand is the only way to change the text that Ctrl+Z can undo.
  replace(start, end, text) {
    this.area.setSelectionRange(start, end);
    if (!document.execCommand(text ? "insertText" : "delete", false, text)) {
      this.area.setRangeText(text, start, end, "end");
      this.area.dispatchEvent(new Event("input"));
    }
  }

  paint() {
    const lines = [liveElement("div")];
    for (const token of this.area.value.matchAll(LiveEditor.TOKENS)) {
      const className = Object.keys(token.groups).find((name) => token.groups[name]);
      token[0].split("\n").forEach((text, index) => {
        if (index) lines.push(liveElement("div"));
        lines.at(-1).append(className ? liveElement("span", { className }, text) : text);
      });
    }
    this.painted.replaceChildren(...lines);
  }
}
