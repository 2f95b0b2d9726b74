// What both widgets share. It is put before each one's own script.

/** Fills `el` with this markup, and returns the elements that have a `data-part`, by name. */
function build(el, markup) {
  el.classList.add("round-fool");
  el.innerHTML = markup;
  const parts = [...el.querySelectorAll("[data-part]")];
  return Object.fromEntries(parts.map((part) => [part.dataset.part, part]));
}

function cardsOn(table) {
  return [...table.querySelectorAll("[data-card]")];
}

/** Replaces the picture. Cards that are in both glide to their new places. */
function showTable(table, svg, milliseconds) {
  const places = new Map(cardsOn(table).map((card) => [card.dataset.card, card.getBBox()]));
  table.innerHTML = svg;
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

/** Calls `listener` now and on each change of a trait. Returns what stops that. */
function follow(model, trait, listener) {
  model.on(`change:${trait}`, listener);
  listener();
  return () => model.off(`change:${trait}`, listener);
}
