// What both widgets share: their markup, buttons, and the card table.

const NARROW = 660; // Pixels. In a narrower table, the wide layout's labels would be too small.

/** Fills `el` with this markup, and returns the elements that have a `data-part`, by name. */
function build(el, markup) {
  el.innerHTML = markup;
  const parts = [...el.querySelectorAll("[data-part]")];
  return Object.fromEntries(parts.map((part) => [part.dataset.part, part]));
}

function element(tag, text = "") {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** Makes `el` a widget, whose keys Jupyter does not take for its own shortcuts. */
function claim(el) {
  el.classList.add("round-fool");
  el.dataset.lmSuppressShortcuts = "true";
}

/** A button with `disabled` would drop the keyboard's focus. */
function enable(button, enabled) {
  button.setAttribute("aria-disabled", !enabled);
}

function isEnabled(button) {
  return button.getAttribute("aria-disabled") !== "true";
}

function hasFocus(el) {
  return el.contains(el.getRootNode().activeElement);
}

function focus(el) {
  el.focus({ preventScroll: true });
}

/** Scrolls no further than it must to show `el`. */
function reveal(el) {
  el.scrollIntoView({ block: "nearest" });
}

/** Calls `listener` now and on each change of a trait. Returns a function to stop it. */
function follow(model, trait, listener) {
  model.on(`change:${trait}`, listener);
  listener();
  return () => model.off(`change:${trait}`, listener);
}

/** Calls `listener` when `el` gets another width. Returns a function to stop it. */
function followWidth(el, listener) {
  let width;
  const observer = new ResizeObserver(() => {
    if (!el.clientWidth || el.clientWidth === width) return;
    width = el.clientWidth;
    requestAnimationFrame(listener); // A change of size inside the observer would be an error.
  });
  observer.observe(el);
  return () => observer.disconnect();
}

/** A card's name for a screen reader, such as "10♦". */
function spoken([rank, suit]) {
  return (rank === "T" ? "10" : rank) + { S: "♠", H: "♥", D: "♦", C: "♣" }[suit];
}

function cardsOn(table) {
  return [...table.querySelectorAll("[data-card]")];
}

/** Shows the picture that suits the width. Cards that were there glide to their new places. */
function showTable(table, pictures, milliseconds) {
  const places = new Map(cardsOn(table).map((card) => [card.dataset.card, card.getBBox()]));
  const isNarrow = table.clientWidth > 0 && table.clientWidth < NARROW;
  if (hasFocus(table)) focus(table); // The focused card is about to be removed.
  table.classList.toggle("narrow", isNarrow);
  table.innerHTML = isNarrow ? pictures.narrow : pictures.svg;
  if (!milliseconds || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const card of cardsOn(table)) {
    const from = places.get(card.dataset.card);
    if (!from) continue;
    const to = card.getBBox();
    const dx = from.x + from.width / 2 - to.x - to.width / 2;
    const dy = from.y + from.height / 2 - to.y - to.height / 2;
    if (Math.hypot(dx, dy) < 8) continue; // Only its mark has changed.
    card.animate(
      { translate: [`${dx}px ${dy}px`, "0 0"] },
      { duration: milliseconds, easing: "ease-in-out" },
    );
  }
}
