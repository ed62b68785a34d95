// Turn a picture event of pictures.py into an element.
"use strict";

async function liveFigure({ kind, text }, alt) {
  if (kind === "chart") {
    await LiveChart.load();
    return new LiveChart(JSON.parse(text), alt).element;
  }
  // As an image, SVG runs no script and fetches nothing. A data address has no origin to
  // misuse either, should the reader open the picture in a tab of its own.
  const svg = /\sxmlns=/.test(text) ? text : text.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"');
  const slides = liveSlides(svg, alt);
  if (slides) return slides;
  const src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
  const hasOwnColors = text.includes("<image") && !text.includes('class="minigrad-chart"');
  return liveElement("img", { src, alt, className: hasOwnColors ? "plot own-colors" : "plot" });
}
