// Playing. Python knows the rules and draws the table; this shows its frames and reports clicks.

// Hint and Undo come first, so that no other button ever appears in their place.
const MARKUP = `
  <div data-part="game">
    <div data-part="table" class="table" tabindex="-1"></div>
    <p class="caption"><strong data-part="prompt" aria-live="polite"></strong></p>
    <div class="row">
      <button data-part="hint">Hint</button>
      <button data-part="undo">Undo</button>
      <span data-part="next" class="group">
        <button data-part="pass" class="primary"></button>
        <button data-part="resume" class="primary">Go on</button>
        <button data-part="replay" class="primary">Replay this game</button>
        <button data-part="deal" class="primary">Next game</button>
      </span>
    </div>
    <p data-part="advice" aria-live="polite"></p>
    <p data-part="problem" role="alert"></p>
  </div>
  <p data-part="kernel" role="alert"></p>
  <div data-part="notes" class="columns">
    <div data-part="lessons" class="wider"></div>
    <div>
      <div data-part="log" role="log" aria-label="The moves so far" tabindex="0"></div>
      <p data-part="score"></p>
      <div data-part="finished" class="row"></div>
    </div>
  </div>
  <div data-part="review" hidden>
    <div class="row">
      <button data-part="leave">Back to the table</button>
      <strong data-part="reviewed"></strong>
    </div>
    <div data-part="study"></div>
  </div>`;

/** The second click of a double click is ignored. */
function onClick(el, listener) {
  el.addEventListener("click", (event) => {
    if (event.detail < 2 && isEnabled(el)) listener(event);
  });
}

/** A lesson opens when it is first due, and closes when it no longer is. */
function showLessons(el, lessons) {
  for (const [index, [title, text, isDue]] of lessons.entries()) {
    if (!el.children[index]) {
      el.appendChild(element("details")).append(element("summary", title), element("p", text));
    }
    const details = el.children[index];
    if (isDue && !details.dataset.taught) {
      details.open = true;
      details.dataset.taught = "now";
    } else if (!isDue && details.dataset.taught === "now") {
      details.open = false;
      details.dataset.taught = "before";
    }
  }
}

function scrollToEnd(el) {
  el.scrollTop = el.scrollHeight;
}

/** Follows the newest line, unless the person has scrolled back. */
function showLog(el, lines) {
  const wasAtEnd = el.scrollHeight - el.scrollTop - el.clientHeight < 4;
  el.textContent = lines.join("\n");
  if (wasAtEnd) scrollToEnd(el);
}

function render({ model, el }) {
  claim(el);
  el.tabIndex = -1; // Safari gives a clicked button's focus to what is around it.
  const parts = build(el, MARKUP);
  const kernel = watchKernel(model, parts.kernel, () => {
    wait();
    enable(parts.undo, false);
  });
  let shown, frame, timer, stopStudy, lastCard;

  /** While Python thinks or frames play, only Undo can be clicked. */
  function wait() {
    delete el.dataset.turn;
    for (const button of commandButtons()) enable(button, false);
  }

  function commandButtons() {
    const buttons = [...el.querySelectorAll("button")];
    return buttons.filter((button) => button !== parts.undo && !parts.study.contains(button));
  }

  function send(message) {
    if (!el.dataset.turn && message.do !== "undo") return;
    wait();
    kernel.ask(() => model.send({ ...message, turn: shown.turn }));
  }

  function askForReplay(game) {
    parts.prompt.textContent = `Analysing game ${game}…`;
    send({ do: "replay", game });
  }

  function legalCards() {
    return [...parts.table.querySelectorAll(".legal")];
  }

  function markCards() {
    for (const card of cardsOn(parts.table)) {
      card.classList.toggle("dimmed", shown.dimmed.includes(card.dataset.card));
      if (!shown.legal.includes(card.dataset.card)) continue;
      card.classList.add("legal");
      card.setAttribute("role", "button");
      card.setAttribute("tabindex", "0");
      card.setAttribute("aria-label", spoken(card.dataset.card));
    }
    if (!hasFocus(parts.table)) return;
    const cards = legalCards();
    const fallback = shown.over ? parts.replay : parts.table;
    focus(cards.find((card) => card.dataset.card === lastCard) ?? cards[0] ?? fallback);
  }

  /** When the focused button is removed, the table gets the keyboard's focus. */
  function showButton(button, visible) {
    if (!visible && hasFocus(button)) focus(parts.table);
    button.hidden = !visible;
  }

  function showFinished() {
    const list = parts.finished;
    while (list.children.length > shown.finished.length) list.lastChild.remove();
    for (const [index, result] of shown.finished.entries()) {
      if (!list.children[index]) {
        onClick(list.appendChild(element("button")), () => askForReplay(index + 1));
      }
      list.children[index].textContent = `Replay game ${index + 1} (${result})`;
    }
  }

  function offer() {
    for (const name of ["prompt", "advice", "score", "pass"]) parts[name].textContent = shown[name];
    parts.pass.classList.toggle("advised", shown.hint === "pass");
    showButton(parts.pass, Boolean(shown.pass));
    showButton(parts.resume, !shown.over && !shown.legal.length); // Another's move was cut short.
    showButton(parts.replay, shown.over);
    showButton(parts.deal, shown.over);
    showFinished();
    showLessons(parts.lessons, shown.lessons);
    for (const button of commandButtons()) enable(button, true);
    enable(parts.hint, shown.legal.length > 0);
    markCards();
    if (hasFocus(el)) for (const message of [parts.advice, parts.problem]) reveal(message);
    el.dataset.turn = shown.turn;
  }

  function isLastFrame() {
    return frame === shown.frames.length - 1;
  }

  function showFrame(index) {
    clearTimeout(timer);
    frame = index;
    showTable(parts.table, shown.frames[frame], Math.min(350, 500 * shown.pause));
    showLog(parts.log, shown.log.slice(0, shown.frames[frame].lines));
    if (isLastFrame()) return offer();
    parts.prompt.textContent = "Click the table to skip ahead.";
    parts.advice.textContent = "";
    for (const button of parts.next.children) showButton(button, false);
    timer = setTimeout(showFrame, 1000 * shown.pause, frame + 1);
  }

  function choose(event) {
    const card = event.target.closest("[data-card]");
    if (!isLastFrame()) return showFrame(shown.frames.length - 1);
    if (!card || !shown.legal.length) return;
    lastCard = card.dataset.card;
    send({ do: "play", action: lastCard });
  }

  function onKey(event) {
    if (event.key in ARROWS) {
      const cards = legalCards();
      const next = cards.at((cards.indexOf(event.target) + ARROWS[event.key]) % cards.length);
      if (next) focus(next);
    } else if (event.key === "Enter" || event.key === " ") {
      if (!event.repeat) choose(event);
    } else return;
    event.preventDefault();
  }

  function showReview() {
    const { game } = model.get("_chart");
    const hadFocus = hasFocus(el);
    stopStudy?.();
    parts.review.hidden = !game;
    parts.game.hidden = parts.notes.hidden = Boolean(game);
    stopStudy = game ? showStudy(model, parts.study, "_step", kernel) : undefined;
    if (game) parts.reviewed.textContent = `Game ${game}`;
    else scrollToEnd(parts.log);
    if (!hadFocus) return;
    focus(game ? parts.study : parts.table);
    if (game) parts.review.scrollIntoView();
    else reveal(parts.game);
  }

  onClick(parts.table, choose);
  parts.table.addEventListener("keydown", onKey);
  onClick(parts.pass, () => send({ do: "play", action: "pass" }));
  onClick(parts.replay, () => askForReplay(shown.finished.length));
  // Unlike the other buttons, Undo counts both clicks of a double click.
  parts.undo.addEventListener("click", () => isEnabled(parts.undo) && send({ do: "undo" }));
  for (const command of ["hint", "resume", "deal", "leave"]) {
    onClick(parts[command], () => send({ do: command }));
  }

  const stops = [
    follow(model, "_shown", () => {
      shown = model.get("_shown");
      wait();
      enable(parts.undo, shown.undo);
      parts.problem.textContent = shown.problem;
      if (!parts.lessons.children.length) showLessons(parts.lessons, shown.lessons);
      showFrame(shown.pause ? 0 : shown.frames.length - 1);
    }),
    follow(model, "_chart", showReview),
    followWidth(parts.table, () => {
      showTable(parts.table, shown.frames[frame], 0);
      if (isLastFrame()) markCards();
      scrollToEnd(parts.log);
    }),
    kernel.stop,
    () => stopStudy?.(),
    () => clearTimeout(timer),
  ];
  return () => stops.forEach((stop) => stop());
}

export default { render };
