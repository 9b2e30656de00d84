"use strict";
// Text from the graph reaches the page only as textContent, or as a label on the canvas.
const data = JSON.parse(document.getElementById("data").textContent);
const MOST_NODES = 80, MOST_EDGES = 200, MOST_LISTED = 100, LABELLED_EDGES = 40;
const COLOURS = ["#3b7dd8", "#e08a1e", "#2a9d6f", "#9b5fc0", "#d1557f", "#1fa3b8", "#8c6d46", "#8a9a1b", "#5560b8"];
const [search, details, showRejected] = ["search", "details", "rejected"].map((id) => document.getElementById(id));
const count = (number) => number.toLocaleString("en");
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const isEntity = (end) => typeof end === "number";
const nameOf = (end) => (isEntity(end) ? data.entities[end].name : end);
const spelled = (edge) => `${nameOf(edge.source)} → ${edge.type} → ${nameOf(edge.target)}`;

const types = new Map();
const edgesAt = data.entities.map(() => []), rejectedAt = data.entities.map(() => []);
for (const entity of data.entities) types.set(entity.type, (types.get(entity.type) ?? 0) + 1);
for (const [claims, at] of [[data.edges, edgesAt], [data.rejected, rejectedAt]]) {
  for (const claim of claims) {
    for (const end of new Set([claim.source, claim.target])) if (isEntity(end)) at[end].push(claim);
  }
}
const ranked = [...types.keys()].sort((a, b) => types.get(b) - types.get(a));
const colours = new Map(ranked.map((type, at) => [type, COLOURS[at] ?? "#8a8f98"]));
const spellings = data.entities.map((entity) => fold([entity.name, ...entity.aliases].join("\n")));
const hidden = new Set();
let centre = data.start;

const cy = cytoscape({
  container: document.getElementById("graph"),
  maxZoom: 1.4,
  style: [
    { selector: "node", style: {
      label: "data(label)", width: "data(size)", height: "data(size)", "background-color": "data(colour)",
      "font-size": 14, "text-valign": "bottom", "text-margin-y": 3, "text-wrap": "ellipsis", "text-max-width": 170,
      "text-outline-color": "#fff", "text-outline-width": 2,
    } },
    { selector: "edge", style: {
      width: 2, "curve-style": "bezier", "target-arrow-shape": "triangle", "line-color": "#b6bdc9",
      "target-arrow-color": "#b6bdc9", "font-size": 10, color: "#4b5462", "text-rotation": "autorotate",
      "text-background-color": "#fff", "text-background-opacity": 1, "text-events": "yes",
    } },
    { selector: "edge.labelled, edge:selected", style: { label: "data(label)" } },
    { selector: "edge.rejected", style: {
      "line-style": "dashed", "line-color": "#d9675f", "target-arrow-color": "#d9675f", color: "#b3261e",
    } },
    { selector: "edge:selected", style: { width: 4, "line-color": "#e3a72f", "target-arrow-color": "#e3a72f" } },
    { selector: "node.centre, node:selected", style: { "border-width": 3, "border-color": "#1d2430" } },
  ],
});

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function heading(text, className) {
  details.replaceChildren();
  add(details, "h2", text, className);
}

function list(items, label, choose) {
  for (const item of items.slice(0, MOST_LISTED)) {
    add(details, "button", label(item), item.code ? "rejected" : "").onclick = () => choose(item);
  }
  if (items.length > MOST_LISTED) add(details, "p", `and ${count(items.length - MOST_LISTED)} more`, "quiet");
}

function showProperties(properties) {
  for (const [key, value] of Object.entries(properties)) {
    add(details, "p", `${key.replaceAll("_", " ")}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  }
}

function showEntity(number) {
  const entity = data.entities[number];
  heading(entity.name);
  const also = entity.aliases.length ? `. Also called ${entity.aliases.join("; ")}` : "";
  add(details, "p", `${entity.type}. Edges: ${count(entity.degree)}${also}`, "quiet");
  showProperties(entity.properties);
  add(details, "button", "Show its neighbourhood").onclick = () => open(number);
  list([...edgesAt[number], ...(showRejected.checked ? rejectedAt[number] : [])], spelled, showClaim);
}

function showClaim(claim) {
  cy.elements().unselect();
  cy.edges().filter((edge) => edge.scratch("claim") === claim).select();
  heading(spelled(claim), claim.code ? "rejected" : "");
  if (claim.code) {
    add(details, "p", `Rejected${claim.rule ? ` by the rule ${claim.rule}` : ""}. ${claim.code}: ${claim.reason}`);
    if (claim.quote) add(add(details, "blockquote"), "mark", claim.quote);
    add(details, "p", claim.document, "quiet");
    return;
  }
  if (claim.confidence !== null) add(details, "p", `Confidence ${claim.confidence}`, "quiet");
  showProperties(claim.properties);
  for (const item of claim.evidence) {
    const quote = add(details, "blockquote", item.before);
    add(quote, "mark", item.text);
    quote.append(item.after);
    const place = item.document + (item.page === null ? "" : `, page ${item.page}`);
    add(details, "p", [place, ...item.notes].join("; "), "quiet");
  }
  if (claim.more) add(details, "p", `and ${count(claim.more)} more, which 'kg why' lists`, "quiet");
}

function showHelp() {
  heading(data.title);
  add(details, "p", "Click an edge to read its evidence. Double-click an entity to see its neighbourhood.");
  if (showRejected.checked) list(data.rejected, spelled, showClaim);
}

// Entities are numbered from the best connected down, so the lowest numbers are the ones to draw.
function chooseEntities() {
  const isShown = (number) => !hidden.has(data.entities[number].type);
  if (centre === null) return new Set([...data.entities.keys()].filter(isShown).slice(0, MOST_NODES));
  const chosen = new Set([centre]);
  let frontier = [centre];
  for (const room of [MOST_NODES, MOST_NODES / 2]) {
    const near = new Set(frontier.flatMap((at) => edgesAt[at]).flatMap((edge) => [edge.source, edge.target]));
    frontier = [...near].filter((at) => isShown(at) && !chosen.has(at)).sort((a, b) => a - b);
    for (const at of frontier.slice(0, Math.max(0, room - chosen.size))) chosen.add(at);
  }
  return chosen;
}

function draw() {
  const chosen = chooseEntities();
  const isDrawn = (end) => !isEntity(end) || chosen.has(end);
  const touches = (edge) => Number(edge.source === centre || edge.target === centre);
  const among = data.edges.filter((edge) => isDrawn(edge.source) && isDrawn(edge.target));
  // Each entity keeps one edge before any has its many, so that none seems to stand alone.
  const reached = new Set(), first = [], rest = [];
  for (const edge of among.sort((a, b) => touches(b) - touches(a))) {
    (reached.has(edge.source) && reached.has(edge.target) ? rest : first).push(edge);
    reached.add(edge.source).add(edge.target);
  }
  const edges = [...first, ...rest].slice(0, MOST_EDGES);
  const rejected = (showRejected.checked ? data.rejected : [])
    .filter((claim) => isDrawn(claim.source) && isDrawn(claim.target))
    .filter((claim) => centre === null || isEntity(claim.source) || isEntity(claim.target))
    .slice(0, MOST_EDGES / 2);

  const claims = [...edges, ...rejected];
  const ends = [...new Set([...chosen, ...claims.flatMap((claim) => [claim.source, claim.target])])];
  const ids = new Map(ends.map((end, at) => [end, `n${at}`]));
  const most = Math.max(8, ...[...chosen].map((at) => data.entities[at].degree));
  cy.elements().remove();
  cy.add(ends.map((end, at) => {
    const entity = isEntity(end) ? data.entities[end] : { name: end, degree: 0 };
    const size = 12 + 42 * Math.sqrt(entity.degree / most), radius = 40 * Math.sqrt(at);
    return {
      data: { id: ids.get(end), label: entity.name, size, colour: colours.get(entity.type) ?? "#d5d9e0" },
      position: { x: radius * Math.cos(2.4 * at), y: radius * Math.sin(2.4 * at) },
      scratch: { end }, classes: end === centre ? "centre" : "",
    };
  }));
  cy.add(claims.map((claim) => ({
    data: { source: ids.get(claim.source), target: ids.get(claim.target), label: claim.type },
    scratch: { claim },
    classes: [claim.code ? "rejected" : "", claims.length <= LABELLED_EDGES ? "labelled" : ""],
  })));
  cy.layout({
    name: "cose", animate: false, randomize: false, numIter: 600, nodeDimensionsIncludeLabels: true,
    idealEdgeLength: 90, nodeRepulsion: claims.length <= LABELLED_EDGES ? 2e4 : 1.5e6, gravity: 3, componentSpacing: 60, padding: 25,
  }).run();
  report(chosen.size, edges.length, rejected.length);
}

function report(entities, edges, rejected) {
  const { totals } = data;
  const said = [`Showing ${count(entities)} of ${count(totals.entities)} entities and ${count(edges)} of ${count(totals.edges)} edges`];
  if (centre !== null) said[0] += `, around ${nameOf(centre)}`;
  else if (entities === MOST_NODES) said[0] += ", the best connected";
  if (showRejected.checked) said.push(`Showing ${count(rejected)} of ${count(totals.rejected)} rejected claims`);
  const absent = [totals.entities - data.entities.length, totals.edges - data.edges.length];
  if (absent.some(Boolean)) {
    said.push(`This page leaves out ${count(absent[0])} entities and ${count(absent[1])} edges; 'kg view NAME' opens any entity`);
  } else if (entities === MOST_NODES) said.push("Search finds the others");
  document.getElementById("status").textContent = `${said.join(". ")}.`;
}

function open(number) {
  centre = number;
  draw();
  if (number === null) showHelp();
  else showEntity(number);
}

function find() {
  const wanted = fold(search.value.trim());
  if (!wanted) return showHelp(), [];
  const isExact = (at) => Number(spellings[at].split("\n").includes(wanted));
  const found = [...spellings.keys()].filter((at) => spellings[at].includes(wanted)).sort((a, b) => isExact(b) - isExact(a));
  heading(`Found: ${count(found.length)}`);
  list(found, (at) => `${nameOf(at)} (${data.entities[at].type})`, open);
  return found;
}

for (const type of ranked) {
  const label = add(document.getElementById("types"), "label");
  const box = Object.assign(add(label, "input"), { type: "checkbox", checked: true });
  box.style.accentColor = colours.get(type);
  box.onchange = () => (hidden[box.checked ? "delete" : "add"](type), draw());
  label.append(` ${type}`);
}
search.oninput = find;
search.addEventListener("keydown", (event) => {
  if (event.key === "Enter") find().slice(0, 1).forEach(open);
});
showRejected.onchange = () => open(centre);
document.getElementById("overview").onclick = () => open(null);
cy.on("tap", "edge", (event) => showClaim(event.target.scratch("claim")));
for (const [gesture, act] of [["tap", showEntity], ["dbltap", open]]) {
  cy.on(gesture, "node", (event) => isEntity(event.target.scratch("end")) && act(event.target.scratch("end")));
}
open(centre);
