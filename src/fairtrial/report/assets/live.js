// Keeps a served page current while it holds the marker #live. The grid of cases keeps its place, filter and focus.

async function follow(shown) {
  if (!document.getElementById("live")) return;
  await new Promise((resolve) => setTimeout(resolve, 1000));
  const html = document.hidden ? shown : await fetch(location.href).then((reply) => reply.text(), () => null);
  if (html === null) return document.querySelector("main").prepend("The viewer has stopped, and so has this page.");
  if (html !== shown) swapIn(new DOMParser().parseFromString(html, "text/html"));
  follow(html);
}

function swapIn(fresh) {
  const [main, freshMain] = [document, fresh].map((page) => page.querySelector("main"));
  const [cases, freshCases] = [document, fresh].map((page) => page.getElementById("cases"));
  if (!freshMain || !cases !== !freshCases) return location.reload();
  const same = main.textContent === freshMain.textContent;
  if (!cases) return same || main.replaceWith(freshMain);
  const parts = [...freshMain.children];
  const place = parts.indexOf(freshCases);
  const scrolled = scrollY;
  for (const part of [...main.children]) if (part !== cases) part.remove();
  cases.before(...parts.slice(0, place));
  cases.after(...parts.slice(place + 1));
  scrollTo(scrollX, scrolled);
  dispatchEvent(new CustomEvent("run-grew", { detail: JSON.parse(freshCases.querySelector("script").textContent) }));
}

follow("");
