// The grid of cases, with its filters and search, and the dialog that shows one case.

const PAGE_SIZE = 25;
const MOST_CELLS = 20;
let grid = dataOf("case-data");
const embedded = document.getElementById("case-rows") && dataOf("case-rows");
const state = { kind: "all", search: "", start: 0, rows: [], total: 0, asked: 0, open: null };

/** The rows are in the page, or else the viewer has them. */
const source = embedded ? { find: findEmbedded, view: async (row) => row.view, named: namedEmbedded } : {
  find: (kind, search, start) => ask("cases", { kind, search, start, size: PAGE_SIZE }),
  view: (row) => ask(`cases/${row.index}`),
  named: async (id) => (await ask("cases", { id })).rows[0],
};

async function findEmbedded(kind, search, start) {
  const texts = (value) => (typeof value === "string" ? value : Object.values(value ?? {}).map(texts).join("\n"));
  const holds = (row) => (row.text ??= texts([row.id, row.view]).toLowerCase()).includes(search);
  const rows = embedded.filter((row) => (kind === "all" || row.kinds.includes(kind)) && (!search || holds(row)));
  return { total: rows.length, rows: rows.slice(start, start + PAGE_SIZE) };
}

async function namedEmbedded(id) {
  return embedded.find((row) => row.id === id);
}

const filters = el("div.filters", { role: "group", "aria-label": "Show only" });
const searchBox = el("input", {
  type: "search",
  placeholder: `Search ${grid.searched}`,
  "aria-label": "Search the cases",
  oninput: () => show({ search: searchBox.value.trim().toLowerCase(), start: 0 }),
});
const gridBody = el("tbody");
const pager = el("div.pager");
const dialog = el("dialog", {
  "aria-labelledby": "case-title",
  onclose: closed,
  onclick: (event) => event.target === dialog && dialog.close(),
});

function cell(verdict, attributes, tag = "span") {
  return el(`${tag}.cell.${toneOf(verdict)}`, attributes);
}

function drawCells(row, arm, letters) {
  const cells = [...letters.slice(0, MOST_CELLS)].map((letter, place) => {
    const label = `${arm}, repeat ${place + 1}: ${grid.verdicts[letter]}`;
    const onclick = (event) => (event.stopPropagation(), openCase(row, arm, place + 1));
    return cell(grid.verdicts[letter], { role: "img", title: label, "aria-label": label, onclick });
  });
  const passed = letters.split("P").length - 1;
  const rest = letters.length > MOST_CELLS && el("span.muted", `… ${count(passed)} of ${count(letters.length)} pass`);
  return el("td", el("div.cells", cells, rest));
}

function drawRow(row) {
  const marks = row.kinds.filter((kind) => ["regressed", "flaky", "improved"].includes(kind));
  return el(
    "tr",
    { onclick: () => openCase(row) },
    el("td.case", el("button", { "data-index": row.index }, row.name), marks.map((kind) => badge(kind)),
      el("div.preview", row.preview)),
    grid.arms.map((arm, place) => drawCells(row, arm, row.letters[place])),
  );
}

function drawFilters() {
  const focused = filters.contains(document.activeElement);
  const kinds = Object.entries(grid.counts).filter(([, cases]) => cases);
  fill(filters, kinds.map(([kind, cases]) =>
    el("button", { "aria-pressed": kind === state.kind, onclick: () => show({ kind, start: 0 }) },
      `${kind} `, el("span", count(cases)))));
  if (focused) filters.querySelector("[aria-pressed=true]").focus();
}

const range = el("span", { role: "status" });
const turner = (label, step) => el("button", label, { onclick: () => show({ start: state.start + step * PAGE_SIZE }) });
const [earlier, later] = [turner("Previous", -1), turner("Next", 1)];

async function show(change) {
  const asked = ++Object.assign(state, change).asked;
  const found = await source.find(state.kind, state.search, state.start).catch((error) => ({ error }));
  if (asked !== state.asked) return;
  Object.assign(state, { rows: found.rows ?? [], total: found.total ?? 0 });
  const end = state.start + state.rows.length;
  const shown = state.total ? `${count(state.start + 1)} to ${count(end)} of ${count(state.total)}` : "No case matches.";
  drawFilters();
  fill(gridBody, state.rows.map(drawRow));
  fill(range, found.error?.message ?? shown);
  earlier.disabled = state.start === 0;
  later.disabled = end >= state.total;
  earlier.hidden = later.hidden = state.total <= PAGE_SIZE;
}

/** The trial to show first on an arm: the one asked for, else the first that did not pass. */
function firstTrial(view, arm, repeat) {
  const trials = view.trials.filter((trial) => trial.arm === arm);
  return trials.find((trial) => trial.repeat === repeat) ?? trials.find((trial) => trial.verdict !== "PASS") ?? trials[0];
}

function drawSide(view, arm, repeat, withInput) {
  const side = el("div.side");
  const draw = (arm, repeat, focus) => {
    const shown = firstTrial(view, arm, repeat);
    const options = grid.arms.map((name) => el("option", { value: name }, name === arm && { selected: "" }, name));
    const chooser = el("select", { "aria-label": "Arm", onchange: () => draw(chooser.value, 0, "select") }, options);
    const repeats = view.trials.filter((trial) => trial.arm === arm).map((trial) => {
      const label = `Repeat ${trial.repeat}: ${trial.verdict}`;
      const onclick = () => draw(arm, trial.repeat, "[aria-pressed=true]");
      return cell(trial.verdict, { title: label, "aria-label": label, "aria-pressed": trial === shown, onclick }, "button");
    });
    const name = grid.arms.length > 2 ? chooser : grid.arms.length > 1 && el("h3", arm);
    const picker = repeats.length > 1 && el("div.cells", el("span.muted", `repeat ${shown.repeat}`), repeats);
    fill(side, el("div.side-top", name, picker), shown ? drawTrial(shown, withInput) : el("p.note.warn", "No trial ran."));
    if (focus) side.querySelector(focus).focus();
  };
  draw(arm, repeat);
  return side;
}

function drawCase(row, view, arm, repeat) {
  if (!view) return el("p.note.info", "This case's trials were left out of this file. `fairtrial view` shows them.");
  const trials = view.trials ?? [];
  const inputs = new Set(trials.map((trial) => trial.input));
  const differing = grid.arms.find((_, place) => row.letters[place] !== row.letters[0]);
  const other = arm && arm !== grid.arms[0] ? arm : (differing ?? grid.arms[1]);
  const sides = [grid.arms[0], other].filter(Boolean);
  const variables = Object.entries(view.vars ?? {}).map(([name, value]) => [el("dt", name), el("dd", code(value))]);
  return [
    el("p.facts", view.place, (view.tags ?? []).map((tag) => badge(tag))),
    (view.notes ?? []).map((text) => el("p.note.warn", text)),
    inputs.size === 1 && trials[0].input && block("Input", code(trials[0].input)),
    variables.length > 0 && el("details", el("summary", "Variables"), el("dl", variables)),
    trials.length > 0
      ? el("div.sides", sides.map((name) => drawSide(view, name, name === arm ? repeat : 0, inputs.size > 1)))
      : !view.notes && el("p.note.warn", "No trial of this case ran."),
  ];
}

async function openCase(row, arm, repeat) {
  state.open = row;
  const body = await source.view(row).then(
    (view) => drawCase(row, view, arm, repeat),
    (error) => el("p.note.bad", error.message),
  );
  if (state.open !== row) return;
  const action = (label, key, onclick) => el("button", { onclick, "aria-label": label }, el("span", label), keyHint(key));
  const scroller = el("div.case-body", { tabindex: -1 }, body);
  const actions = [action("Previous", "k", () => step(-1)), action("Next", "j", () => step(1)), action("Close", "esc", () => dialog.close())];
  fill(dialog, el("header", el("h2", { id: "case-title" }, row.name), actions), scroller);
  history.replaceState(null, "", `#case=${encodeURIComponent(row.id)}`);
  if (!dialog.open) dialog.showModal();
  scroller.focus();
}

const rowButton = (row) => gridBody.querySelector(`[data-index="${row?.index}"]`);

function closed() {
  if (dialog.open) return;
  history.replaceState(null, "", location.href.split("#")[0]);
  rowButton(state.open)?.focus();
  state.open = null;
}

/** Moves to the next or the previous case, over the edge of a page if need be. */
async function step(by) {
  const current = dialog.open ? state.open.index : Number(document.activeElement.dataset.index);
  let place = state.rows.findIndex((row) => row.index === current);
  place = place < 0 ? 0 : place + by;
  if (state.start + place < 0 || state.start + place >= state.total) return;
  if (place < 0 || place >= state.rows.length) {
    await show({ start: state.start + by * PAGE_SIZE });
    place -= by * PAGE_SIZE;
  }
  if (dialog.open) await openCase(state.rows[place]);
  else rowButton(state.rows[place]).focus();
}

async function openLinkedCase() {
  const id = new URLSearchParams(location.hash.slice(1)).get("case");
  const row = id !== null && (await source.named(id));
  if (row) await openCase(row);
}

const legend = [["PASS", "passed"], ["FAIL", "failed"], ["", "undecided"]].map(([verdict, word]) => [cell(verdict), word]);
const armNames = grid.arms.map((arm) => el("th", grid.arms.length > 1 ? arm : "trials"));
fill(pager, range, el("span.cells", legend), earlier, later);
fill(
  document.getElementById("case-grid"),
  el("div.toolbar", filters, searchBox),
  el("div.scroll", el("table.grid", el("thead", el("tr", el("th", "case"), armNames)), gridBody)),
  pager,
);
document.body.append(dialog);
onKeys(() => ({ j: () => step(1), k: () => step(-1), "/": () => searchBox.focus() }));
addEventListener("hashchange", openLinkedCase);
addEventListener("run-grew", (event) => ((grid = event.detail), show({})));
show({}).then(openLinkedCase);
