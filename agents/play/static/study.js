// Stepping through a game, in either widget. Python makes the chart's data, and each step's page.

// The controls come first, so that they stay in place while the rest changes its height.
const STUDY = `
  <div class="row">
    <button data-part="back" aria-label="Step back">‹</button>
    <button data-part="forward" aria-label="Step forward">›</button>
    <input data-part="slider" type="range" min="0" aria-label="Step">
    <span data-part="count"></span>
  </div>
  <div data-part="jumps" class="row">
    <button data-part="worst" class="primary">Costliest move</button>
    <button data-part="mistake">Next mistake</button>
    <button data-part="others">Others' mistakes</button>
    <span data-part="summary"></span>
  </div>
  <p data-part="reason"></p>
  <p class="caption" aria-live="polite">
    <strong data-part="told"></strong> <span data-part="judgement"></span>
  </p>
  <div data-part="position" class="table"></div>
  <div class="columns">
    <figure class="wider">
      <figcaption data-part="title"></figcaption>
      <svg data-part="chart" role="img" aria-label="Winning chance at each step"></svg>
      <div class="legend">
        <span class="analysed"><i class="exact">━</i> exact</span>
        <span class="analysed"><i class="estimate">┅</i> estimate</span>
        <span data-part="beliefKey"><i class="belief">━</i> <span data-part="agent"></span></span>
        <span class="analysed"><i class="own">▼</i> <span data-part="ownKey"></span></span>
        <span class="analysed"><i class="others">▽</i> Others' mistakes</span>
      </div>
    </figure>
    <figure>
      <figcaption data-part="oddsTitle"></figcaption>
      <div data-part="odds"></div>
    </figure>
  </div>`;

const ARROWS = { ArrowLeft: -1, ArrowRight: 1 };

function oddsRow([label, share, played]) {
  const row = document.createElement("div");
  row.className = played ? "odds played" : "odds";
  row.innerHTML = `<span></span><i style="--share: ${share}"></i>${Math.round(100 * share)}%`;
  row.firstChild.textContent = label;
  return row;
}

/** Fills `el` from the traits `_chart` and `_page`, and the one named `stepTrait`. */
function showStudy(model, el, stepTrait, kernel) {
  const parts = build(el, STUDY);
  const chart = model.get("_chart");
  const step = () => model.get(stepTrait);

  function go(wanted) {
    const next = Math.max(0, Math.min(chart.steps, wanted));
    if (next === step()) return;
    kernel.ask(() => {
      model.set(stepTrait, next);
      model.save_changes();
    });
  }

  function showStep() {
    parts.slider.value = step();
    parts.count.textContent = `${step()} / ${chart.steps}`;
    moveCursor(parts.chart, chart, step());
  }

  function showPage(milliseconds) {
    const page = model.get("_page");
    showTable(parts.position, page, milliseconds);
    parts.told.textContent = page.told;
    parts.judgement.textContent = page.judgement;
    parts.judgement.className = page.own ? "own" : "others";
    parts.odds.replaceChildren(...page.odds.map(oddsRow));
    parts.oddsTitle.hidden = !page.odds.length;
    el.dataset.step = page.step;
  }

  function jumpsTo(button, steps) {
    enable(button, steps.length > 0);
    button.addEventListener("click", () => {
      if (steps.length) go(steps.find((other) => other > step()) ?? steps[0]);
    });
  }

  function scrub(event) {
    if (event.buttons) go(stepAt(parts.chart, chart, event));
  }

  parts.slider.max = chart.steps;
  parts.title.textContent = `${chart.whose} winning chance`;
  parts.ownKey.textContent = `${chart.whose} mistakes`;
  parts.summary.textContent = chart.summary;
  parts.reason.textContent = chart.reason;
  parts.agent.textContent = chart.agent;
  parts.oddsTitle.textContent = `What ${chart.agent} would play`;
  parts.beliefKey.hidden = !chart.beliefs.length;
  for (const part of [parts.jumps, ...el.querySelectorAll(".analysed")]) {
    part.hidden = !chart.summary;
  }
  drawChart(parts.chart, chart);

  jumpsTo(parts.worst, chart.worst === null ? [] : [chart.worst]);
  jumpsTo(parts.mistake, chart.own);
  jumpsTo(parts.others, chart.others);
  parts.slider.addEventListener("input", () => go(parts.slider.valueAsNumber));
  parts.back.addEventListener("click", () => go(step() - 1));
  parts.forward.addEventListener("click", () => go(step() + 1));
  parts.chart.addEventListener("pointerdown", scrub);
  parts.chart.addEventListener("pointermove", scrub);
  el.tabIndex = -1; // A click anywhere in it brings the arrow keys here.
  el.onkeydown = (event) => {
    if (!(event.key in ARROWS) || event.altKey || event.metaKey) return;
    event.preventDefault();
    go(step() + ARROWS[event.key]);
  };

  const stops = [
    follow(model, stepTrait, showStep),
    follow(model, "_page", () => {
      kernel.heard();
      showPage(200);
    }),
    followWidth(el, () => {
      drawChart(parts.chart, chart);
      showStep();
      showPage(0);
    }),
  ];
  return () => stops.forEach((stop) => stop());
}
