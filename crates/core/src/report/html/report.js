"use strict";
// Users' text reaches the page through `append` and `textContent` only.
const ROWS_OF_A_PAGE = 25;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const tests = data.tests.map(([name, seconds, newLines, lines, ownLines, shard, budgets, before, after, history], at) => (
  { rank: at + 1, name, folded: name.toLowerCase(), seconds, newLines, lines, ownLines, shard, budgets, before, after, history }
));
const view = { key: "rank", direction: 1, page: 0, sorted: tests, shown: tests };
const grouped = (number) => number.toLocaleString("en-US");
const isInBudget = (test) => (test.budgets >> Number(byId("budget").value)) & 1;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function time(seconds) {
  if (seconds === 0) return "";
  if (seconds < 1) return `${(seconds * 1000).toFixed(1)} ms`;
  return seconds < 120 ? `${seconds.toFixed(2)} s` : `${(seconds / 60).toFixed(1)} min`;
}

function profileRow(test) {
  const side = (title, top) => element("div", "", element("strong", "", title), top.length
    ? element("ol", "", ...top.map(([at, lines]) => element("li", "", `${data.directories[at]}: ${grouped(lines)} lines`)))
    : element("p", "", "No lines."));
  const [runs, flakyRuns, failedLast] = test.history;
  const facts = [
    `It hits ${grouped(test.lines)} lines, ${grouped(test.ownLines)} of them alone.`,
    test.shard === null ? "The plan leaves it out." : `The plan runs it on shard ${test.shard}.`,
    flakyRuns ? `It was flaky in ${flakyRuns} of ${runs} runs.` : "",
    failedLast ? "It failed in its last run." : "",
  ];
  const after = data.maxShared === null ? "After filtering" : `After filtering, with {max_shared} ${data.maxShared}`;
  const cell = element("td", "", element("p", "", facts.join(" ")),
    element("div", "sides", side("Top directories", test.before), side(after, test.after)));
  cell.colSpan = [...byId("ranking").tHead.rows[0].cells].filter((header) => header.offsetParent).length;
  return element("tr", "profile", cell);
}

function testRow(test) {
  const button = element("button", "", test.name);
  const row = element("tr", "", element("td", "number", grouped(test.rank)), element("td", "", button),
    element("td", "number", time(test.seconds)),
    ...[test.newLines, test.lines, test.ownLines].map((lines) => element("td", "number optional", grouped(lines))),
    element("td", "optional", isInBudget(test) ? "yes" : "no"));
  button.ariaExpanded = "false";
  button.addEventListener("click", () => {
    const isOpen = button.ariaExpanded === "true";
    if (isOpen) row.nextSibling.remove(); else row.after(profileRow(test));
    button.ariaExpanded = String(!isOpen);
  });
  return row;
}

function showPage(page) {
  const first = (view.page = page) * ROWS_OF_A_PAGE;
  const rows = view.shown.slice(first, first + ROWS_OF_A_PAGE);
  byId("ranking").tBodies[0].replaceChildren(...rows.map(testRow));
  byId("count").textContent = rows.length
    ? `${grouped(first + 1)} to ${grouped(first + rows.length)} of ${grouped(view.shown.length)}`
    : "No test matches";
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + ROWS_OF_A_PAGE >= view.shown.length;
}

function search() {
  const wanted = byId("search").value.toLowerCase();
  view.shown = view.sorted.filter((test) => test.folded.includes(wanted));
  showPage(0);
}

function sort() {
  const value = view.key === "inBudget" ? isInBudget : (test) => test[view.key];
  view.sorted = [...tests].sort((a, b) => view.direction * ((value(a) > value(b)) - (value(a) < value(b))));
  for (const button of document.querySelectorAll("[data-key]")) {
    button.parentNode.ariaSort = button.dataset.key !== view.key ? null : view.direction > 0 ? "ascending" : "descending";
  }
  search();
}

function showBudget() {
  const point = data.budgets[byId("budget").value];
  byId("control").hidden = !point;
  if (!point) return;
  byId("budget-label").textContent = byId("budget").ariaValueText = `${point.budget}, ${point.share} of the suite`;
  for (const field of ["tests", "time", "lines", "gap"]) byId(`budget-${field}`).textContent = point[field];
  if (view.key === "inBudget") sort(); else showPage(view.page);
}

for (const button of document.querySelectorAll("[data-key]")) {
  button.addEventListener("click", () => {
    const { key } = button.dataset;
    view.direction = key === view.key ? -view.direction : ["rank", "name"].includes(key) ? 1 : -1;
    view.key = key;
    sort();
  });
}
byId("search").addEventListener("input", search);
byId("previous").addEventListener("click", () => showPage(view.page - 1));
byId("next").addEventListener("click", () => showPage(view.page + 1));
Object.assign(byId("budget"), { max: data.budgets.length - 1, value: data.start }).addEventListener("input", showBudget);
sort();
showBudget();
