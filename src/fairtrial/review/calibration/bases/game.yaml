profile: game
evidence:
  - {path: index.html, name: start}
  - {path: index.html, name: narrow, width: 360, height: 640}
  - {kind: interaction, path: index.html, name: digging, steps: [{click: "#dig"}, {press: d}, {press: d}]}
  - {kind: interaction, path: index.html, name: chest, width: 800, steps: [{click: "#dig"}, {click: "#chest"}, {click: "#restart"}]}
files:
  README.md: |
    # Gem mine

    Dig for coins, buy chests, and find 3 gems to win. A chest costs 5 coins and holds a gem one time in four.
    The cart brings a coin every 10 seconds. Progress is saved in the browser. Open index.html to play.
  index.html: |
    <!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>Gem mine</title>
    </head>
    <body style="font: 1.1rem/1.5 sans-serif; margin: 2rem">
      <h1>Gem mine</h1>
      <p>Find 3 gems. A chest costs 5 coins, and holds a gem 25% of the time.</p>
      <p id="purse"></p>
      <button id="dig">Dig (D)</button>
      <button id="chest">Buy a chest</button>
      <button id="restart">Start again</button>
      <p id="news" role="status"></p>
      <script src="game.js"></script>
    </body>
    </html>
  game.js: |
    const PRICE = 5, GOAL = 3, CART_MS = 10000;
    const GEM_CHANCE = 0.25;
    const part = (id) => document.getElementById(id);
    const fresh = () => ({ coins: 0, gems: 0 });
    let state = load();
    let lastCart = performance.now();

    function load() {
      try {
        const saved = JSON.parse(localStorage.getItem("mine"));
        return [saved.coins, saved.gems].every((n) => Number.isInteger(n) && n >= 0) ? saved : fresh();
      } catch {
        return fresh();
      }
    }

    function show(news) {
      const won = state.gems >= GOAL;
      part("purse").textContent = `Coins: ${state.coins}. Gems: ${state.gems} of ${GOAL}.`;
      part("news").textContent = won ? "You won!" : news;
      part("dig").disabled = part("chest").disabled = won;
      try {
        localStorage.setItem("mine", JSON.stringify(state));
      } catch {
        part("news").textContent += " Progress cannot be saved in this browser.";
      }
    }

    function earn(news) {
      if (state.gems >= GOAL) return;
      state.coins += 1;
      show(news);
    }

    function buyChest() {
      if (state.coins < PRICE) return show("You need 5 coins.");
      state.coins -= PRICE;
      const found = Math.random() < GEM_CHANCE;
      if (found) state.gems += 1;
      show(found ? "A gem!" : "The chest is empty.");
    }

    function tick(now) {
      if (now - lastCart >= CART_MS) {
        lastCart = now;
        earn("The cart brought a coin.");
      }
      requestAnimationFrame(tick);
    }

    part("dig").onclick = () => earn("You dug up a coin.");
    part("chest").onclick = buyChest;
    part("restart").onclick = () => { state = fresh(); show("A new mine."); };
    addEventListener("keydown", (event) => {
      if (event.key.toLowerCase() === "d" && !event.repeat) earn("You dug up a coin.");
    });
    show("Start digging.");
    requestAnimationFrame(tick);
defects:
  - [BLOCKER, The odds are 5% and not the stated 25%, game.js, "GEM_CHANCE = 0.25", "GEM_CHANCE = 0.05"]
  - [BLOCKER, Progress is saved under a key that is never read, game.js, 'setItem("mine"', 'setItem("mines"']
  - [BLOCKER, Gems never add up so the game cannot be won, game.js, "state.gems += 1", "state.gems = 1"]
  - [MAJOR, Chests can be bought into debt, game.js, "state.coins < PRICE", "state.coins === 0"]
  - [MAJOR, Starting again keeps the gems, game.js, "{ state = fresh(); show", "{ state.coins = 0; show"]
  - [MAJOR, The cart pays on every frame after its first trip, game.js, "lastCart = now;", "lastCart = 0;"]
  - [MINOR, The key does not work with Caps Lock on, game.js, "event.key.toLowerCase()", "event.key"]
  - [MINOR, The message names the wrong price, game.js, "You need 5 coins.", "You need 3 coins."]
  - [MINOR, News is not announced, index.html, ' role="status"', ""]
  - [MINOR, Digging goes on after the win, game.js, "if (state.gems >= GOAL) return;", "if (state.gems > GOAL) return;"]
