// The chart of a game's winning chance. It is drawn at its true width, so that no label shrinks.

const PLOT = { left: 42, right: 8, top: 26, height: 104, foot: 10 };

function chartX(svg, chart, step) {
  const width = svg.clientWidth - PLOT.left - PLOT.right;
  return PLOT.left + (width * step) / Math.max(1, chart.steps);
}

function chartY(chance) {
  return PLOT.top + PLOT.height * (1 - chance);
}

/** The step under a pointer. */
function stepAt(svg, chart, event) {
  const [first, last] = [chartX(svg, chart, 0), chartX(svg, chart, chart.steps)];
  const x = event.clientX - svg.getBoundingClientRect().left;
  return Math.round((chart.steps * (x - first)) / Math.max(1, last - first));
}

function drawChart(svg, chart) {
  const x = (step) => chartX(svg, chart, step);
  const line = (kind, points) => {
    const places = points.map(([step, chance]) => `${x(step)},${chartY(chance)}`);
    return `<polyline class="${kind}" points="${places.join(" ")}"/>`;
  };
  const grid = [0, 0.5, 1].map(
    (chance) => `<path class="grid" d="M${PLOT.left} ${chartY(chance)}H${x(chart.steps)}"/>
      <text x="${PLOT.left - 6}" y="${chartY(chance) + 4}">${100 * chance}%</text>`,
  );
  const segments = chart.analysis.slice(1).map((point, index) => {
    const previous = chart.analysis[index];
    return line(point[2] && previous[2] ? "exact" : "estimate", [previous, point]);
  });
  const flags = (kind, top) =>
    chart[kind].map((step) => `<path class="${kind}" d="M${x(step) - 5} ${top}h10l-5 9z"/>`);
  svg.style.height = `${PLOT.top + PLOT.height + PLOT.foot}px`;
  svg.innerHTML = [
    ...grid,
    `<path class="cursor" d="M0 ${chartY(1)}V${chartY(0) + 6}"/>`,
    line("belief", chart.beliefs),
    ...segments,
    ...flags("others", 2),
    ...flags("own", 14),
  ].join("");
}

function moveCursor(svg, chart, step) {
  svg.querySelector(".cursor").setAttribute("transform", `translate(${chartX(svg, chart, step)})`);
}
