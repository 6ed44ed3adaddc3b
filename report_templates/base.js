"use strict";
const { look, figures, words } = JSON.parse(document.getElementById("plots").textContent);
const plots = [...document.querySelectorAll(".plot")];
const touched = matchMedia("(pointer: coarse)").matches; // a swipe scrolls the page, and does not zoom
const PRINTED_WIDTH = 700; // pixels between the margins of A4 or Letter
const LABEL_GAP = 10; // pixels
const config = {
  responsive: true,
  locale: "own",
  locales: { own: words },
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
};

// Drawn anew at the paper's width, so that its text keeps its size.
function drawForPaper(printing) {
  for (const plot of plots) {
    const width = PRINTED_WIDTH * (plot.closest(".half") ? 0.49 : 1);
    Plotly.relayout(plot, printing ? { width, height: plot.clientHeight } : { width: null, height: null });
  }
}

// Two time axes keep their origins side by side, and one scale.
function zoomTogether(plot) {
  const names = ["xaxis", "xaxis2"];
  const range = (name) => plot._fullLayout[name].range.map((time) => plot._fullLayout[name].r2l(time));
  const whole = Object.fromEntries(names.map((name) => [name, range(name)]));
  const length = ([from, to]) => to - from;
  plot.on("plotly_relayout", (change) => {
    const moved = names.filter((name) => `${name}.range[0]` in change);
    if (moved.length !== 1) return;
    const [own] = moved;
    const other = names.find((name) => name !== own);
    const from = range(own)[0] - whole[own][0] + whole[other][0];
    const to = from + (length(range(own)) * length(whole[other])) / length(whole[own]);
    Plotly.relayout(plot, { [`${other}.range`]: [from, to].map((time) => plot._fullLayout[other].l2r(time)) });
  });
}

// Plotly keeps labels apart only within one axis. The second column's first label has its date, so that one stays.
function partTimeLabels(plot) {
  const next = plot.querySelectorAll(".x2tick text");
  const edge = Math.min(...[...next].map((label) => label.getBoundingClientRect().left)) - LABEL_GAP;
  for (const label of plot.querySelectorAll(".xtick text")) {
    label.style.visibility = label.getBoundingClientRect().right > edge ? "hidden" : "";
  }
}

async function draw(plot) {
  const { data, layout = {} } = figures[plot.dataset.figure];
  plot.style.height = `${layout.height ?? 320}px`;
  plot.style.minWidth = `${layout.meta?.narrowest ?? 0}px`;
  const fitted = { height: undefined, template: { layout: look }, ...(touched && { dragmode: false }) };
  await Plotly.newPlot(plot, data, { ...layout, ...fitted }, config);
  // The keyboard goes to the table behind the chart, not through its toolbar.
  const skipToolbar = () => plot.querySelectorAll(".modebar-btn").forEach((button) => (button.tabIndex = -1));
  skipToolbar();
  plot.on("plotly_afterplot", skipToolbar);
  if (layout.meta?.zoomTogether) {
    zoomTogether(plot);
    partTimeLabels(plot);
    plot.on("plotly_afterplot", () => partTimeLabels(plot));
  }
}

Promise.all(plots.map(draw)).then(() => {
  addEventListener("beforeprint", () => drawForPaper(true));
  addEventListener("afterprint", () => drawForPaper(false));
  document.body.dataset.drawn = plots.length;
});
