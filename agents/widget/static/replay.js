// Scrubbing through a game. Python draws the table for each step; this draws the chart.

const MARKUP = `
  <div data-part="table"></div>
  <div class="row">
    <button data-part="back" aria-label="Step back">‹</button>
    <button data-part="forward" aria-label="Step forward">›</button>
    <input data-part="slider" type="range" min="0" aria-label="Step">
    <span data-part="count"></span>
    <button data-part="mistake">Next mistake</button>
  </div>
  <strong data-part="told"></strong> <span data-part="judgement"></span>
  <div class="row">
    <figure>
      <figcaption data-part="title"></figcaption>
      <svg data-part="chart" viewBox="0 0 480 130" role="img"></svg>
      <div class="legend">
        <span data-part="analysisKey">
          <i class="exact">━</i> exact <i class="estimate">┅</i> estimate
          <i class="mistake">▼</i> mistake
        </span>
        <span data-part="beliefKey"><i class="belief">━</i> <span data-part="agent"></span></span>
      </div>
    </figure>
    <figure data-part="oddsFigure">
      <figcaption data-part="oddsTitle"></figcaption>
      <div data-part="odds"></div>
    </figure>
  </div>`;

const PLOT = { left: 28, width: 444, middle: 68, reach: 52 };

function chartMarkup({ analysis, beliefs, mistakes }, x) {
  const y = (value) => PLOT.middle - PLOT.reach * value;
  const line = (kind, points) =>
    `<polyline class="${kind}" points="${points.map(([s, v]) => `${x(s)},${y(v)}`).join(" ")}"/>`;
  const grid = [1, 0, -1].map(
    (value) => `<path class="grid" d="M${PLOT.left} ${y(value)}h${PLOT.width}"/>
      <text x="${PLOT.left - 6}" y="${y(value) + 4}">${["−1", "0", "+1"][value + 1]}</text>`,
  );
  const segments = analysis.slice(1).map((point, index) => {
    const exact = point[2] && analysis[index][2];
    return line(exact ? "exact" : "estimate", [analysis[index], point]);
  });
  const flags = mistakes.map((step) => `<path class="mistake" d="M${x(step) - 5} 2h10l-5 9z"/>`);
  const cursor = `<path class="cursor" d="M0 ${y(1)}V${y(-1) + 6}"/>`;
  return [...grid, cursor, line("belief", beliefs), ...segments, ...flags].join("");
}

function oddsRow([label, share, played]) {
  const row = document.createElement("div");
  row.className = played ? "odds played" : "odds";
  row.innerHTML = `<span></span><i style="--share: ${share}"></i>${Math.round(100 * share)}%`;
  row.firstChild.textContent = label;
  return row;
}

function render({ model, el }) {
  const parts = build(el, MARKUP);
  const chart = model.get("_chart");
  const x = (step) => PLOT.left + (PLOT.width * step) / Math.max(1, chart.steps);

  function go(step) {
    model.set("step", Math.max(0, Math.min(chart.steps, step)));
    model.save_changes();
  }

  function scrub(event) {
    if (!event.buttons) return;
    const pointer = new DOMPoint(event.clientX, event.clientY);
    const place = pointer.matrixTransform(parts.chart.getScreenCTM().inverse());
    go(Math.round(((place.x - PLOT.left) / PLOT.width) * chart.steps));
  }

  parts.slider.max = chart.steps;
  parts.chart.innerHTML = chartMarkup(chart, x);
  parts.title.textContent = `Expected return of seat ${chart.seat}`;
  parts.agent.textContent = chart.agent;
  parts.oddsTitle.textContent = `What ${chart.agent} would play`;
  parts.analysisKey.hidden = chart.analysis.length < 2;
  parts.beliefKey.hidden = !chart.beliefs.length;
  parts.mistake.disabled = !chart.mistakes.length;

  parts.slider.addEventListener("input", () => go(parts.slider.valueAsNumber));
  parts.back.addEventListener("click", () => go(model.get("step") - 1));
  parts.forward.addEventListener("click", () => go(model.get("step") + 1));
  parts.mistake.addEventListener("click", () =>
    go(chart.mistakes.find((step) => step > model.get("step")) ?? chart.mistakes[0]),
  );
  parts.chart.addEventListener("pointerdown", scrub);
  parts.chart.addEventListener("pointermove", scrub);

  const stops = [
    follow(model, "step", () => {
      const step = model.get("step");
      parts.slider.value = step;
      parts.count.textContent = `${step} / ${chart.steps}`;
      parts.chart.querySelector(".cursor").setAttribute("transform", `translate(${x(step)})`);
    }),
    follow(model, "_shown", () => {
      const shown = model.get("_shown");
      showTable(parts.table, shown.svg, 200);
      parts.told.textContent = shown.told;
      parts.judgement.textContent = shown.judgement;
      parts.odds.replaceChildren(...shown.odds.map(oddsRow));
      parts.oddsTitle.hidden = !shown.odds.length;
      el.dataset.step = shown.step;
    }),
  ];
  return () => stops.forEach((stop) => stop());
}

export default { render };
