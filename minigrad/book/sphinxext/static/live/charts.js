// Draw the description of a chart (minigrad/viz/description.py) with Observable Plot.
// The reader's code wrote it, so its words are only ever set as text, and its colours are checked.
"use strict";

class LiveChart {
  static HERE = document.currentScript.src;
  static SYMBOLS = { o: "circle", ".": "circle", s: "square", "^": "triangle", D: "diamond", "+": "plus" };
  static DASHES = { "--": "6 4", ":": "1 4" };
  static LETTER = 7.2; // pixels, in a font of 11
  static lastWidth = 640;

  // Fetch d3 and Plot from the site's runtime, once. After a failure, the next chart tries again.
  static load() {
    return (LiveChart.loading ??= (async () => {
      const address = new URL("../../../_runtime/manifest.json", LiveChart.HERE);
      const reply = await fetch(address, { cache: "no-cache" });
      const manifest = await reply.json().catch(() => null);
      if (!manifest?.charts) throw new Error(liveWords.noRuntime);
      const arrival = (file) =>
        new Promise((onload, reject) => {
          const onerror = () => reject(new Error(liveSay(liveWords.noStart, file)));
          document.head.append(liveElement("script", { src: new URL(file, address), onload, onerror }));
        });
      for (const file of manifest.charts) await arrival(file);
    })().catch((error) => {
      LiveChart.loading = null;
      throw error;
    }));
  }

  constructor(figure, alt) {
    this.figure = figure;
    this.element = liveElement("div", { className: "live-chart" });
    this.element.setAttribute("role", "img");
    this.element.setAttribute("aria-label", alt);
    this.draw(LiveChart.lastWidth);
    const watcher = new ResizeObserver(([{ contentRect }]) => {
      const width = Math.floor(contentRect.width);
      if (!width || width === this.width) return;
      watcher.unobserve(this.element); // drawing changes the height
      this.draw((LiveChart.lastWidth = width));
      requestAnimationFrame(() => watcher.observe(this.element));
    });
    watcher.observe(this.element);
  }

  // A row breaks into equal parts until each panel has the room that it needs.
  draw(width) {
    this.width = width;
    const { panels, title } = this.figure;
    const least = Math.max(...panels.map(LiveChart.leastWidth));
    const gap = least < 90 ? 3 : 12;
    const fits = (n) => this.figure.columns % n === 0 && (width + gap) / n - gap >= least;
    const columns = d3.range(this.figure.columns, 0, -1).find(fits) ?? 1;
    const shares = columns === this.figure.columns ? this.figure.widths : Array(columns).fill(1);
    const side = panels.length === 1 ? 320 : 220;
    const most = (panel) => (panel.aspect ? Math.max(least, side / panel.aspect) : Infinity);
    const room = Math.min(width - gap * (columns - 1), columns * Math.max(...panels.map(most)));
    const widths = shares.map((share) => Math.floor((room * share) / d3.sum(shares)));
    const tall = panels.length === 1 ? 300 : panels.length === this.figure.columns ? 240 : 170;
    const drawn = panels.map((panel, i) => LiveChart.panel(panel, Math.min(widths[i % columns], most(panel)), tall));
    const grid = liveElement("div", { className: "live-panels" }, ...drawn);
    grid.style.gridTemplateColumns = widths.map((each) => `${each}px`).join(" ");
    grid.style.columnGap = `${gap}px`;
    this.element.replaceChildren(...LiveChart.words("title", title), grid);
  }

  static leastWidth({ aspect, title, x, marks }) {
    if (!aspect) return 165;
    const letters = (mark) => (mark.room ? Math.max(...mark.texts.map((text) => text.length)) : 0);
    const cells = Math.abs(x.lim[1] - x.lim[0]) * Math.max(...marks.map(letters));
    const ticks = x.ticks.length ? Math.max(120, 40 + 11 * x.ticks.length) : 0;
    const key = marks.some((mark) => mark.key) ? 90 : 0;
    return Math.max(24, ticks, key, 7 * cells, 6 * d3.sum(title, ([text]) => text.length) + 14);
  }

  static words(name, runs) {
    const styled = ([text, style]) => (["i", "sub", "sup"].includes(style) ? liveElement(style, {}, text) : text);
    return runs.length ? [liveElement("div", { className: `live-chart-${name}` }, ...runs.map(styled))] : [];
  }

  static color(code) {
    return /^#[0-9a-f]{6}$/.test(code) ? code : "#000000";
  }

  static panel(panel, width, tall) {
    const { words } = LiveChart;
    const holder = liveElement("div", { className: "live-panel" }, ...words("title", panel.title));
    const paragraphs = panel.marks.filter((mark) => mark.kind === "paragraph");
    if (paragraphs.length) {
      holder.append(liveElement("p", {}, paragraphs.flatMap(({ lines }) => lines).join(" ")));
      return holder;
    }
    const entries = panel.marks.filter((mark) => mark.label?.length).map(LiveChart.entry);
    holder.append(
      liveElement("div", { className: "live-chart-legend" }, ...words("y", panel.y.label), ...entries),
      liveElement("div", { className: "live-chart-plot" }, LiveChart.plot(panel, width, tall)),
      liveElement(
        "div",
        {},
        ...words("x", panel.x.label),
        ...words("note", panel.note ? [[panel.note]] : []),
        ...panel.marks.filter((mark) => mark.key).map(LiveChart.key),
      ),
    );
    return holder;
  }

  static entry(mark) {
    const sample =
      mark.kind === "line"
        ? [
            LiveChart.line({ ...mark, x: [0, 2], y: [1, 1], marker: "" }),
            LiveChart.line({ ...mark, x: [1], y: [1], dash: "" }),
          ]
        : Plot.frame({ fill: LiveChart.color(mark.colors[0]), inset: 2 });
    const scale = { domain: [0, 2], axis: null };
    const swatch = Plot.plot({ width: 22, height: 12, margin: 0, x: scale, y: scale, marks: [sample] });
    return liveElement("span", {}, swatch, ...LiveChart.words("name", mark.label));
  }

  static key({ key }) {
    const bar = liveElement("span", { className: "live-chart-scale" });
    bar.style.backgroundImage = `linear-gradient(to right, ${key.colors.map(LiveChart.color)})`;
    const [low, high] = key.lim.map(d3.format(".3~g"));
    const name = LiveChart.words("name", key.label);
    return liveElement("div", { className: "live-chart-key" }, ...name, low, bar, high);
  }

  // Gives pairs of a place and its text.
  static ticks({ lim, log, ticks, whole }, count) {
    const [low, high] = d3.extent(lim);
    if (ticks) return ticks.filter(([at]) => at >= low && at <= high);
    let places = d3.ticks(low, high, count);
    if (log) {
      const powers = d3.ticks(Math.log10(low), Math.log10(high), count).filter(Number.isInteger);
      const round = d3.scaleLog([low, high], [0, 1]).ticks().filter((at) => /^[125]e/.test(at.toExponential()));
      if (powers.length > 1) places = powers.map((power) => Number(`1e${power}`));
      else if (round.length > 1) places = round;
    } else if (whole && places.some(Number.isInteger)) {
      places = places.filter(Number.isInteger);
    }
    const sizes = places.filter(Boolean).map(Math.abs);
    const format = d3.format(d3.max(sizes) >= 1e6 || d3.min(sizes) < 1e-3 ? ".12~e" : ".12~f");
    return places.map((at) => [at, at ? format(at).replace("e+", "e").replace("e-", "e−") : "0"]);
  }

  static plot(panel, width, tall) {
    const longest = (ticks) => Math.max(0, ...ticks.map(([, text]) => text.length));
    const inner = panel.height ?? (panel.aspect ? width * panel.aspect : Math.min(tall, width * 0.9) - 30);
    const up = LiveChart.ticks(panel.y, Math.max(4, inner / 45));
    const labels = Math.max(longest(up), panel.aspect ? 0 : 4) * LiveChart.LETTER + 9;
    const marginLeft = up.length ? Math.min(labels, width / 2) : 1;
    const across = LiveChart.ticks(panel.x, Math.max(2, (width - marginLeft) / 70));
    const marginRight = panel.aspect ? 1 : 12;
    // Names that would collide get a smaller font, and then a chart that scrolls sideways.
    const letters = across.length * (longest(across) > 1 ? longest(across) + 1 : 1);
    const needed = marginLeft + marginRight + letters * 5.4;
    if (panel.x.ticks) width = Math.max(width, Math.min(needed, 3000));
    const span = width - marginLeft - marginRight;
    const [marginTop, marginBottom] = [panel.aspect ? 1 : 8, across.length ? 22 : 1];
    const rise = panel.height ?? (panel.aspect ? span * panel.aspect : Math.max(inner, 13 * up.length));
    const axis = (ticks) => ({ ticks: ticks.map(([at]) => at), text: (_, i) => ticks[i][1], tickSize: 3, label: null });
    const scale = ({ lim, log }) => ({ type: log ? "log" : "linear", domain: lim, axis: null });
    const unit = span / Math.abs(panel.x.lim[1] - panel.x.lim[0]);
    const marks = panel.marks.map((mark) => LiveChart.MARKS[mark.kind](mark, panel, unit));
    return Plot.plot({
      ...{ width, height: rise + marginTop + marginBottom, marginLeft, marginRight, marginTop, marginBottom },
      ...{ x: scale(panel.x), y: scale(panel.y), style: { fontSize: "11px", maxWidth: "none" } },
      marks: [
        marks,
        panel.aspect ? Plot.frame({ stroke: "#b3b3b3" }) : ["left", "bottom"].map((anchor) => Plot.frame({ anchor })),
        across.length ? Plot.axisX({ ...axis(across), fontSize: letters * 7 > span ? 9 : 11 }) : null,
        up.length ? Plot.axisY(axis(up)) : null,
      ],
    });
  }

  static line({ x, y, colors, dash, marker, width, size, opacity }, clip = false) {
    const [color, common] = [LiveChart.color(colors[0]), { x, y, opacity, clip }];
    const strokeDasharray = LiveChart.DASHES[dash];
    const dot = {
      r: size * (marker === "." ? 0.4 : 0.67),
      symbol: LiveChart.SYMBOLS[marker] ?? "triangle",
      rotate: marker === "v" ? 180 : 0,
      [marker === "+" ? "stroke" : "fill"]: color,
    };
    return [
      dash ? Plot.line(x, { ...common, stroke: color, strokeWidth: width * 1.2, strokeDasharray }) : null,
      marker ? Plot.dot(x, { ...common, ...dot }) : null,
    ];
  }

  // Plot takes an array of colours as it is only when it has no scale to pass them through.
  static fill(colors) {
    return { value: colors.map(LiveChart.color), scale: null };
  }

  static MARKS = {
    line: (mark) => LiveChart.line(mark, true),

    bars(mark, panel) {
      const [along, across] = mark.along === "y" ? "yx" : "xy";
      const base = panel[along].log ? Math.min(...panel[along].lim) : 0;
      const side = (sign) => mark[across].map((at) => at === null ? null : at + (sign * mark.width) / 2);
      const edges = { [`${across}1`]: side(-1), [`${across}2`]: side(1), [`${along}2`]: mark[along] };
      edges[`${along}1`] = mark[along].map(() => base);
      const numbers = (sign) => {
        const text = mark.texts.map((each, i) => (mark[along][i] < 0 === sign < 0 ? each : ""));
        const beside = along === "y" ? { dy: -7 * sign } : { dx: 3 * sign, textAnchor: sign < 0 ? "end" : "start" };
        return Plot.text(text, { x: mark.x, y: mark.y, text, ...beside });
      };
      return [
        Plot.rect(mark.x, { ...edges, fill: LiveChart.fill(mark.colors), clip: true }),
        mark.texts.length ? [1, -1].map(numbers) : null,
      ];
    },

    boxes({ x, y, colors }) {
      const [[x1, x2], [y1, y2]] = [x, y].map((pairs) => [0, 1].map((i) => pairs.map((pair) => pair[i])));
      const look = { fill: LiveChart.fill(colors), fillOpacity: 0.35, stroke: "#4d4d4d", strokeWidth: 0.6 };
      return Plot.rect(x, { x1, x2, y1, y2, ...look, clip: true });
    },

    image({ pixels, shape: [height, width], x, y }) {
      const bytes = Uint8Array.from(atob(pixels), (letter) => letter.charCodeAt(0));
      const fill = d3.range(0, bytes.length, 3).map((i) => d3.rgb(...bytes.subarray(i, i + 3)).formatHex());
      const edges = { x1: x[0], x2: x[1], y1: y[0], y2: y[1] };
      const look = { fill: LiveChart.fill(fill), imageRendering: "pixelated", clip: true };
      return Plot.raster(fill, { width, height, ...edges, ...look });
    },

    contour({ x, y, z, levels }) {
      const heights = z.flat().map((height) => height ?? NaN);
      const tracer = d3.contours().size([x.length, y.length]);
      // d3 counts in cells, and puts each height in the middle of one.
      const [toX, toY] = [x, y].map((at) => d3.scaleLinear(at.map((_, i) => i + 0.5), at));
      const shades = d3.quantize(d3.interpolateRgb("#fff", "#dbdbdb"), Math.max(2, levels.length - 1));
      return levels.slice(1, -1).map((level, i) => {
        const shape = tracer.contour(heights, level);
        const moved = shape.coordinates.map((rings) => rings.map((ring) => ring.map(([u, v]) => [toX(u), toY(v)])));
        const look = { fill: shades[i + 1], stroke: "#b3b3b3", strokeWidth: 0.7, clip: true };
        return Plot.geo({ type: "MultiPolygon", coordinates: moved }, look);
      });
    },

    rule({ x, y, texts, colors, dash }, panel) {
      const [low, high] = d3.extent(panel[x ? "x" : "y"].lim);
      if (!(x ?? y).every((at) => at !== null && at >= low && at <= high)) return null;
      const look = { stroke: LiveChart.color(colors[0]), strokeDasharray: LiveChart.DASHES[dash] };
      const place = x
        ? { x, frameAnchor: "top", textAnchor: "start", dx: 4 }
        : { y, frameAnchor: "right", lineAnchor: "bottom", dx: -40, dy: -3 };
      const halo = { fill: "#4d4d4d", stroke: "#ffffff", strokeWidth: 3 };
      return [x ? Plot.ruleX(x, look) : Plot.ruleY(y, look), Plot.text(texts, { text: texts, ...place, ...halo })];
    },

    text({ x, y, texts, colors, align, room }, panel, unit) {
      const longest = Math.max(1, ...texts.map((text) => text.length));
      const fontSize = room ? Math.max(7, Math.min(11, (room * unit) / (0.58 * longest))) : 12;
      const textAnchor = { left: "start", right: "end" }[align] ?? "middle";
      const place = x ? { x, y } : { y, frameAnchor: "left", dx: 4 };
      return Plot.text(texts, { ...place, text: texts, fill: LiveChart.fill(colors), fontSize, textAnchor, clip: true });
    },
  };
}
