// Playing. Python knows the rules and draws the table; this shows its frames and reports clicks.

const MARKUP = `
  <div data-part="table"></div>
  <div class="row">
    <strong data-part="prompt" aria-live="polite"></strong>
    <button data-part="pass"></button>
    <button data-part="hint">Hint</button>
    <button data-part="undo">Undo</button>
    <button data-part="deal">Next game</button>
  </div>
  <div data-part="problem" role="alert"></div>
  <div class="row">
    <div data-part="log"></div>
    <div data-part="score"></div>
  </div>`;

function render({ model, el }) {
  const parts = build(el, MARKUP);
  let shown, timer;

  /** While Python thinks or frames play, nothing can be clicked. */
  function wait() {
    delete el.dataset.turn;
    for (const button of el.querySelectorAll("button")) button.disabled = true;
  }

  function send(command, action) {
    if (!el.dataset.turn) return;
    wait();
    model.send({ do: command, action, turn: shown.turn });
  }

  function offer() {
    for (const card of cardsOn(parts.table)) {
      card.classList.toggle("dimmed", shown.dimmed.includes(card.dataset.card));
      if (!shown.legal.includes(card.dataset.card)) continue;
      card.classList.add("legal");
      card.setAttribute("role", "button");
      card.setAttribute("tabindex", "0");
      card.setAttribute("aria-label", card.dataset.card);
    }
    parts.prompt.textContent = shown.prompt;
    parts.score.textContent = shown.score;
    parts.pass.textContent = shown.pass;
    parts.pass.classList.toggle("advised", shown.hint === "pass");
    parts.pass.hidden = parts.pass.disabled = !shown.pass;
    parts.deal.hidden = parts.deal.disabled = !shown.over;
    parts.hint.disabled = !shown.legal.length;
    parts.undo.disabled = !shown.undo;
    el.dataset.turn = shown.turn;
  }

  function showFrame(index) {
    clearTimeout(timer);
    timer = undefined;
    const frame = shown.frames[index];
    showTable(parts.table, frame.svg, Math.min(350, 500 * shown.pause));
    parts.log.textContent = frame.log.join("\n");
    if (index === shown.frames.length - 1) return offer();
    parts.prompt.textContent = "Click the table to skip ahead.";
    timer = setTimeout(showFrame, 1000 * shown.pause, index + 1);
  }

  function choose(event) {
    const card = event.target.closest("[data-card]");
    if (timer) showFrame(shown.frames.length - 1);
    else if (card && shown.legal.length) send("play", card.dataset.card);
  }

  parts.table.addEventListener("click", choose);
  parts.table.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    event.stopPropagation();
    choose(event);
  });
  parts.pass.addEventListener("click", () => send("play", "pass"));
  for (const command of ["hint", "undo", "deal"]) {
    parts[command].addEventListener("click", () => send(command));
  }

  const stop = follow(model, "_shown", () => {
    shown = model.get("_shown");
    wait();
    parts.pass.hidden = parts.deal.hidden = true;
    parts.problem.textContent = shown.problem;
    showFrame(shown.pause ? 0 : shown.frames.length - 1);
  });
  return () => {
    clearTimeout(timer);
    stop();
  };
}

export default { render };
