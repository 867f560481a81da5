"use strict";
const DUE_SOON_DAYS = 14;
const EXPIRING_DAYS = 60;
const VERDICTS = ["adverse", "inconclusive", "pass"];
const REVIEW_ORDER = ["unreviewed", "escalate", "remediate", "signed", "accept"];

const form = document.getElementById("controls");
const body = document.querySelector("tbody");
const headers = [...document.querySelectorAll("th[data-sort]")];
const flagButtons = [...document.querySelectorAll("#flags button")];
const collator = new Intl.Collator(undefined, { numeric: true });
const now = new Date();
const today = Date.UTC(now.getFullYear(), now.getMonth(), now.getDate());

// Returns the days from the reader's today to `date` (YYYY-MM-DD), or Infinity if there is no date.
function countDaysUntil(date) {
  return date ? Math.round((Date.parse(date) - today) / 86400000) : Infinity;
}

function annotateDate(element, date, pastLabel, soonDays) {
  const dayCount = countDaysUntil(date);
  if (dayCount > soonDays) return;
  const note = document.createElement("small");
  note.className = dayCount < 0 ? "error" : "soon";
  note.textContent = dayCount < 0 ? pastLabel : ["Today", "Tomorrow"][dayCount] ?? `In ${dayCount} days`;
  element.append(" ", note);
}

// Searches ignore case and accents.
function normalizeText(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

const rows = [...body.rows].map((element, severity) => {
  const data = element.dataset;
  annotateDate(element.querySelector('[data-label="Due"]'), data.due, "Overdue", DUE_SOON_DAYS);
  annotateDate(element.querySelector('[data-label^="NYC"]'), data.expiry, "Expired", EXPIRING_DAYS);
  const due = countDaysUntil(data.due);
  const expiry = countDaysUntil(data.expiry);
  return {
    element, severity, due, expiry,
    name: element.querySelector("bdi").textContent,
    text: normalizeText([...element.cells].slice(0, -1).map((cell) => cell.textContent).join(" ")),
    verdict: VERDICTS.includes(data.state) ? data.state : "none",
    statuses: [data.review, data.signed === "1" ? "signed" : "unsigned"],
    review: REVIEW_ORDER.indexOf(data.review),
    change: data.regression === "1" ? 0 : 1,
    flags: {
      overdue: due < 0,
      dueSoon: due >= 0 && due <= DUE_SOON_DAYS,
      expiring: expiry <= EXPIRING_DAYS,
      regression: data.regression === "1",
    },
  };
});

function filterRows() {
  const { search, verdict, review } = form.elements;
  const terms = normalizeText(search.value).split(/\s+/);
  const flags = flagButtons.filter((button) => button.ariaPressed === "true").map((button) => button.value);
  let shownCount = 0;
  for (const row of rows) {
    const isShown = terms.every((term) => row.text.includes(term))
      && (!verdict.value || row.verdict === verdict.value)
      && (!review.value || row.statuses.includes(review.value))
      && flags.every((flag) => row.flags[flag]);
    if (row.element.hidden === isShown) row.element.hidden = !isShown;
    shownCount += isShown;
  }
  const verdictCounts = [...VERDICTS, "none"]
    .map((name) => [name, rows.filter((row) => row.verdict === name && !row.element.hidden).length])
    .filter(([, count]) => count)
    .map(([name, count]) => `${count.toLocaleString("en")} ${name === "none" ? "not current" : name}`);
  const total = `${rows.length.toLocaleString("en")} ${rows.length === 1 ? "tenant" : "tenants"}`;
  document.getElementById("count").textContent =
    (shownCount < rows.length ? `${shownCount.toLocaleString("en")} of ${total}` : total)
    + (shownCount ? `: ${verdictCounts.join(", ")}.` : ".");
}

function sortRows(key, isDescending = false) {
  const sign = isDescending ? -1 : 1;
  // Rows without a date come last in both directions. Ties keep the order of severity.
  const sorted = rows.toSorted((first, second) =>
    (first[key] === Infinity) - (second[key] === Infinity)
    || sign * (key === "name" ? collator.compare(first.name, second.name) : first[key] - second[key] || 0));
  body.replaceChildren();
  for (const row of sorted) body.append(row.element);
  form.elements.sort.value = key;
  for (const header of headers) {
    header.ariaSort = header.dataset.sort !== key ? null : isDescending ? "descending" : "ascending";
  }
}

for (const header of headers) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  button.addEventListener("click", () => sortRows(header.dataset.sort, header.ariaSort === "ascending"));
  header.append(button);
}
for (const button of flagButtons) {
  button.append(` (${rows.filter((row) => row.flags[button.value]).length.toLocaleString("en")})`);
  button.addEventListener("click", () => {
    button.ariaPressed = String(button.ariaPressed !== "true");
    filterRows();
  });
}
form.addEventListener("input", (event) => (event.target.name === "sort" ? sortRows(event.target.value) : filterRows()));
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => {
  for (const button of flagButtons) button.ariaPressed = "false";
  // The controls have their old values until this event has been handled.
  setTimeout(() => { filterRows(); sortRows("severity"); });
});
// The browser restores the controls when a reader comes back from a report.
addEventListener("pageshow", (event) => {
  filterRows();
  if (!event.persisted && form.elements.sort.value !== "severity") sortRows(form.elements.sort.value);
});
form.hidden = false;
