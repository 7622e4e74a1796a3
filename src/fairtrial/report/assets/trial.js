// Draws one trial: its checks, its output, its transcript and what it changed.

const CHECK_RESULTS = { true: ["passed", "good"], false: ["failed", "bad"], null: ["undecided", "warn"] };
const DIFF_LINES = { "+": ".added", "-": ".removed", "@": ".hunk" };

/** Marks the stretch in which two texts differ, if they are mostly alike. */
function withDifference(text, other) {
  const [mine, theirs] = [[...text], [...other]];
  const shortest = Math.min(mine.length, theirs.length);
  let start = 0;
  let end = 0;
  while (start < shortest && mine[start] === theirs[start]) start++;
  while (end < shortest - start && mine.at(-1 - end) === theirs.at(-1 - end)) end++;
  if (start + end < Math.max(mine.length, theirs.length) / 2 || start + end === mine.length) return code(text);
  const piece = (from, to) => mine.slice(from, to).join("");
  return code(piece(0, start), el("mark", piece(start, mine.length - end)), piece(mine.length - end));
}

function drawCheck(check, trial) {
  const [word, tone] = CHECK_RESULTS[check.passed];
  const expected = check.expected;
  const actual = check.of_output ? trial.output : check.actual;
  const compared = check.passed === false && expected !== undefined && actual !== undefined;
  const side = (title, text, other) =>
    text !== undefined && block(title, compared ? withDifference(text, other) : code(text));
  return el(
    "details.check",
    check.passed !== true && check.reason !== "not run" && { open: "" },
    el("summary", badge(word, tone), el("b", check.name), (check.marks ?? []).map((mark) => badge(mark))),
    check.reason && el("p.muted", check.reason),
    el("div.beside", side("Expected", expected, actual), side("Actual", actual, expected)),
    (check.replies ?? []).map(([route, reply]) => block(`Reply of ${route}`, code(reply))),
  );
}

function drawCall(call) {
  return el(
    "details.call",
    call.failed && { open: "" },
    el("summary", el("b", call.name), call.failed && badge("failed", "bad"), el("span.muted", call.args.slice(0, 200))),
    block("Arguments", code(call.args)),
    call.result && block("Result", code(call.result)),
  );
}

function drawTranscript(steps) {
  const drawStep = (step) =>
    el(
      step.role === "user" ? "li.user" : "li",
      el("span.role", step.role),
      step.text && el("div.said", step.text),
      (step.calls ?? []).map(drawCall),
    );
  return block("Transcript", el("ol.transcript", steps.map(drawStep)));
}

function drawDiff(diff) {
  const lines = diff.trimEnd().split("\n").map((line) => el(`span${DIFF_LINES[line[0]] ?? ""}`, `${line}\n`));
  return block("File changes", el("pre.diff", { tabindex: 0 }, lines));
}

function drawTrial(trial, withInput) {
  const explained = trial.checks.some((check) => check.passed === false && trial.reason?.startsWith(`the check \`${check.name}\` failed`));
  return [
    el("p.facts", badge(trial.verdict, toneOf(trial.verdict)), (trial.facts ?? []).join(" · ")),
    trial.reason && !explained && el(`p.note.said.${toneOf(trial.verdict)}`, trial.reason),
    withInput && trial.input && block("Input", code(trial.input)),
    block("Output", code(trial.output)),
    trial.checks.length > 0 && block("Checks", trial.checks.map((check) => drawCheck(check, trial))),
    trial.steps && drawTranscript(trial.steps),
    trial.diff && drawDiff(trial.diff),
    trial.attempts && block("Earlier attempts", el("ol", trial.attempts.map((attempt) => el("li", attempt)))),
    Object.entries(trial.more ?? {}).map(([name, text]) => el("details", el("summary", name), code(text))),
  ];
}
