"use strict";
// Builds elements from text. No script here ever parses outside text as HTML.

/** `spec` is a tag with its classes, such as "span.badge.good". A plain object among the parts gives attributes. */
function el(spec, ...parts) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const part of parts.flat(Infinity)) {
    if (part?.constructor === Object) setAttributes(element, part);
    else if (part) element.append(part);
  }
  return element;
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
}

const fill = (element, ...parts) => element.replaceChildren(...parts.flat(Infinity).filter(Boolean));
const dataOf = (id) => JSON.parse(document.getElementById(id).textContent);
const count = (number) => number.toLocaleString("en");
const toneOf = (verdict) => ({ PASS: "good", FAIL: "bad" })[verdict] ?? "warn";
const badge = (label, tone = "plain") => el(`span.badge.${tone}`, label);
const code = (...parts) => el("pre", { tabindex: 0 }, parts.some(Boolean) ? parts : el("i.muted", "blank"));
const block = (title, ...parts) => el("div.block", el("h4", title), parts);
const keyHint = (key) => el("kbd", key);

/** Keys work anywhere but in a field, and leave the browser's own shortcuts alone. */
function onKeys(actions) {
  document.addEventListener("keydown", (event) => {
    const action = actions()[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
    event.preventDefault();
    action(event);
  });
}

/** Asks the viewer, below this page's own address. With a `body`, it posts. */
async function ask(path, query = {}, body = undefined) {
  const token = new URLSearchParams(location.search).get("token");
  const address = `${location.pathname.replace(/\/$/, "")}/${path}?${new URLSearchParams({ ...query, token })}`;
  const reply = await fetch(address, body && { method: "POST", body: JSON.stringify(body) });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}
