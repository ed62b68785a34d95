// A slider for each number that a comment marks. Moving it only rewrites that number.
//
//   path = descend(x, y, lr=0.5)  # slider lr: 0.1 to 0.8 by 0.1
//   tile = 4  # slider tile: 2, 4, 8
"use strict";

class LiveSliders {
  static NUMBER = String.raw`-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?`;
  static LIMIT = 1000; // values of one slider

  // Each mark has its name, its values, and the place and text of its number.
  static marks(code) {
    const marks = [];
    for (const { 1: before, 2: name, 3: range, index } of code.matchAll(/^([^#\n]*)#\s*slider\s+(\w+)\s*:(.*)$/gm)) {
      const found = new RegExp(String.raw`(?<=\b${name}\s*=\s*)${this.NUMBER}(?![\w.])`).exec(before);
      const values = this.values(range.trim());
      if (found && values.length > 1) marks.push({ name, values, start: index + found.index, text: found[0] });
    }
    return marks;
  }

  static values(range) {
    const isNumber = (text) => new RegExp(`^${this.NUMBER}$`).test(text);
    const ends = /^(\S+) +to +(\S+) +by +(\S+)$/.exec(range)?.slice(1);
    const given = ends ?? range.split(/\s*,\s*/);
    if (!given.every(isNumber)) return [];
    if (!ends) return given;
    const [first, last, step] = ends.map(Number);
    const length = Math.floor((last - first) / step + 1e-9) + 1;
    const point = ends.some((text) => /[.e]/.test(text)) ? ".0" : ""; // Python's floats stay floats
    const spell = (value) => String(Number(value.toFixed(12))).replace(/^-?\d+$/, `$&${point}`);
    return length <= this.LIMIT ? Array.from({ length }, (_, i) => spell(first + i * step)) : [];
  }

  constructor(onSlide) {
    this.onSlide = onSlide;
    this.element = liveElement("div", { className: "live-sliders" });
  }

  // Follow the code. A slider that is still marked stays the same element, since it may be in hand.
  show(code) {
    this.code = code;
    const marks = LiveSliders.marks(code);
    const shape = JSON.stringify(marks.map(({ name, values }) => [name, values]));
    if (shape !== this.shape) this.element.replaceChildren(...marks.map((mark, index) => this.row(mark, index)));
    this.shape = shape;
    marks.forEach(({ values, text }, index) => {
      const [, range, shown] = this.element.children[index].children;
      const distances = values.map((value) => Math.abs(value - text));
      range.value = distances.indexOf(Math.min(...distances));
      range.ariaValueText = shown.textContent = text;
    });
  }

  row({ name, values }, index) {
    const range = liveElement("input", { type: "range", min: 0, max: values.length - 1, ariaLabel: name });
    range.oninput = () => {
      const { start, text } = LiveSliders.marks(this.code)[index];
      this.onSlide(this.code.slice(0, start) + values[range.value] + this.code.slice(start + text.length));
    };
    return liveElement("div", {}, liveElement("code", {}, name), range, liveElement("code"));
  }
}
