// On a phone, site.css stacks a row's cells. Each then needs the name of its column.
addEventListener("DOMContentLoaded", () => {
  for (const cell of document.querySelectorAll("table.docutils td")) {
    const name = cell.closest("table").tHead?.rows[0].cells[cell.cellIndex].textContent.trim();
    if (name) cell.dataset.column = name;
  }
});
