"use strict";
const { look, figures } = JSON.parse(document.getElementById("plots").textContent);
const plots = [...document.querySelectorAll(".plot")];
const PRINTED_WIDTH = 700; // pixels between the margins of A4 or Letter
const config = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
};

// Plotly does not redraw for paper, so a plot is printed as drawn and scaled to the page.
function scaleForPrint() {
  const zoom = Math.min(1, PRINTED_WIDTH / document.querySelector("main").clientWidth);
  for (const plot of plots.filter((plot) => plot.clientWidth)) {
    plot.style.setProperty("--drawn-width", `${plot.clientWidth}px`);
    plot.style.setProperty("--print-zoom", zoom);
  }
}

function draw(plot) {
  const { data, layout = {} } = figures[plot.dataset.figure];
  plot.style.height = `${layout.height ?? 320}px`;
  return Plotly.newPlot(plot, data, { ...layout, height: undefined, template: { layout: look } }, config);
}

Promise.all(plots.map(draw)).then(() => {
  scaleForPrint();
  document.body.dataset.drawn = plots.length;
});
addEventListener("resize", () => matchMedia("print").matches || scaleForPrint());
