const item = document.getElementById("item");
const news = document.getElementById("news");

function row(text) {
  const name = document.createElement("span");
  name.innerHTML = text;
  const label = document.createElement("label");
  label.append(Object.assign(document.createElement("input"), { type: "checkbox" }), name);
  const entry = document.createElement("li");
  entry.append(label);
  return entry;
}

document.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  const text = item.value.trim();
  news.textContent = text ? `Added ${text}.` : "Type an item first.";
  if (text) document.querySelector("ul").append(row(text));
  item.value = "";
});
