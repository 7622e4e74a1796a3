profile: web
evidence:
  - {path: index.html, name: empty}
  - {path: index.html, name: narrow, width: 360, height: 640}
  - {kind: interaction, path: index.html, name: split, steps: [{fill: ["#payer", Table 4]}, {fill: ["#amount", "84.50"]}, {click: "#split"}]}
  - {kind: interaction, path: index.html, name: refusal, steps: [{fill: ["#amount", "-5"]}, {click: "#split"}]}
files:
  README.md: |
    # Split the bill

    Adds a 10% tip to a bill and splits it in whole cents. The shares always add up to the total.
    Nothing leaves the browser. Open index.html to use it.
  index.html: |
    <!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>Split the bill</title>
      <link rel="stylesheet" href="style.css">
    </head>
    <body>
      <main>
        <h1>Split the bill</h1>
        <p class="hint">A 10% tip is added. Nothing leaves your browser.</p>
        <form id="bill" novalidate>
          <label for="payer">Name of the bill</label>
          <input id="payer" maxlength="40">
          <label for="amount">Amount</label>
          <input id="amount" type="number" step="0.01">
          <label for="people">People, from 1 to 20</label>
          <input id="people" type="number" value="3">
          <button id="split">Split</button>
        </form>
        <p id="result" role="status"></p>
      </main>
      <script src="app.js"></script>
    </body>
    </html>
  style.css: |
    body { font: 1rem/1.5 sans-serif; margin: 0; color: #1a1a1a; background: #fff; }
    main { max-width: 28rem; margin: 2rem auto; padding: 0 1rem; }
    label, input { display: block; box-sizing: border-box; width: 100%; }
    input, button { font: inherit; margin-bottom: 1rem; padding: 0.5rem; }
    :focus-visible { outline: 3px solid #1b5fc1; }
    .hint { color: #444; }
  app.js: |
    const TIP = 0.10;
    const field = (id) => document.getElementById(id);

    function shares(cents, people) {
      const total = Math.round(cents * (1 + TIP));
      const each = Math.floor(total / people);
      return Array.from({ length: people }, (_, i) => each + (i < total % people ? 1 : 0));
    }

    function answer() {
      const cents = Math.round(Number(field("amount").value) * 100);
      const people = Number(field("people").value);
      if (!(cents > 0 && cents <= 1e9)) return "Enter an amount from 0.01 to 10,000,000.";
      if (!Number.isInteger(people) || people < 1 || people > 20) return "Enter from 1 to 20 people.";
      const listed = shares(cents, people).map((share) => (share / 100).toFixed(2));
      return `${field("payer").value || "Shares"}: ${listed.join(", ")}`;
    }

    field("bill").addEventListener("submit", (event) => {
      event.preventDefault();
      field("result").textContent = answer();
    });
defects:
  - [BLOCKER, The tip is 20% and not the stated 10%, app.js, "TIP = 0.10", "TIP = 0.20"]
  - [BLOCKER, The bill's name is inserted as HTML, app.js, ".textContent = answer()", ".innerHTML = answer()"]
  - [BLOCKER, The shares do not add up to the total, app.js, "(_, i) => each + (i < total % people ? 1 : 0)", "() => each"]
  - [MAJOR, A negative amount is accepted, app.js, "cents > 0 && cents", "cents !== 0 && cents"]
  - [MAJOR, The amount has no label, index.html, '<label for="amount">Amount</label>', "<div>Amount</div>"]
  - [MAJOR, Keyboard focus cannot be seen, style.css, "outline: 3px solid #1b5fc1", "outline: none"]
  - [MINOR, The page states no language, index.html, '<html lang="en">', "<html>"]
  - [MINOR, The hint has too little contrast, style.css, "color: #444", "color: #bbb"]
  - [MINOR, The result is not announced, index.html, ' role="status"', ""]
  - [MINOR, Shares lose their trailing zeros, app.js, "(share / 100).toFixed(2)", "share / 100"]
