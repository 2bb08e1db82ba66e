// What the side panels hold. `app` is told of every click.
"use strict";

const REASONS = { user: "made by you", name: "same name", entity: "shared names", content: "alike in content" };

function nodeRow(app, node, fields = {}) {
  const aside = node.isWing ? counted(node.rooms.size, "room") : shortened(node.wing.name);
  return row({ colour: node.colour, name: node.name, aside, onclick: () => app.open(node), ...fields });
}

function shortened(name) {
  const letters = [...name];
  return letters.length > 18 ? `${letters.slice(0, 17).join("")}…` : name;
}

function linkNote(link) {
  const why = [REASONS[link.reason], link.label].filter(Boolean).join(": ");
  return `${link.kind} ${Math.round(100 * link.strength)}% · ${why}`;
}

function overviewPanel(app, model, findings) {
  const finding = (title, places, fields) => {
    const rooms = model.roomsAt(places);
    return row({ ...fields, onclick: () => app.showFinding(title, fields.note, rooms) });
  };
  const weakLink = ({ places, holds }) =>
    finding("Weak link", places, {
      colour: "var(--tunnel)",
      name: places.map(([wing]) => wing).join(" ↔ "),
      note: holds.length
        ? `The only way to ${holds.join(", ")}`
        : `Faint: ${places.map(([, room]) => room).join(" ↔ ")}`,
    });
  const conflict = ({ places, facts }) =>
    finding("Conflict", places, { colour: "var(--heat)", name: "Two facts disagree", note: facts.join("\n") });
  const theme = ({ places, label, drawers }, at) => {
    const name = label || `Theme ${at + 1}`;
    return finding(name, places, {
      colour: model.roomsAt(places)[0]?.colour,
      name,
      aside: drawers.toLocaleString("en"),
    });
  };
  const isolated = findings.isolatedWings.map((name) => model.wing(name)).filter(Boolean);
  return [
    section("Wings", model.wings, (wing) => nodeRow(app, wing)),
    section("Isolated wings", isolated, (wing) => nodeRow(app, wing, { aside: "no tunnels" }), { first: 3 }),
    section("Weak links", findings.weakLinks, weakLink, { first: 3, total: findings.totalWeakLinks }),
    section("Conflicts", findings.conflicts, conflict, { first: 3, total: findings.totalConflicts }),
    section("Main themes", findings.themes, theme),
  ];
}

function wingPanel(app, wing) {
  const rooms = [...wing.rooms.values()].sort((a, b) => b.drawers - a.drawers);
  return [
    make(
      "header",
      make("h2", wing.name),
      make("p.quiet", `Wing · ${counted(wing.drawers, "drawer")}`),
      wing.description && make("p", wing.description),
      wing.isolated && make("p.error", "No tunnel reaches this wing."),
      wing.isolated && make("p.quiet", "Make one with ", make("code", "graphpalace tunnels add"), "."),
    ),
    section("Rooms", rooms, (room) => nodeRow(app, room, { aside: counted(room.drawers, "drawer") }), { first: 30 }),
  ];
}

function roomPanel(app, room) {
  const links = room.links.toSorted((a, b) => b.strength - a.strength);
  const wing = button("quiet", () => app.open(room.wing), room.wing.name);
  Object.assign(wing.style, { color: room.colour, padding: 0 });
  return [
    make(
      "header",
      wing,
      make("h2", room.name),
      make(
        "p.quiet",
        counted(room.drawers, "drawer"),
        room.heat > 0 && ` · trail heat ${Math.round(100 * room.heat)}%`,
      ),
      room.description && make("p", room.description),
      button("pill", () => app.startPath(room), "Path from here…"),
    ),
    section("Links", links, (link) => nodeRow(app, farEnd(link, room), { note: linkNote(link) }), { first: 4 }),
    contentsOf(app.source, room),
  ];
}

function contentsOf(source, room) {
  if (!source.holdsText) return [make("h3", "Drawers"), make("p.quiet", "This file was written without memory text.")];
  return awaited(source.room(room, 0), (contents) => [
    section("Facts", contents.facts, (fact) => make("p.fact", fact), { first: 5, total: contents.totalFacts }),
    make("h3", "Drawers, newest first"),
    drawersFrom(source, room, contents),
  ]);
}

function drawersFrom(source, room, { drawers, offset = 0, totalDrawers }) {
  const next = offset + drawers.length;
  const cards = drawers.map(drawerCard);
  if (next >= totalDrawers) return next ? cards : make("p.quiet", "This room is empty.");
  const older = counted(totalDrawers - next, "older drawer");
  if (!source.served) return [cards, make("p.quiet", `This file leaves out ${older}. The served page has all.`)];
  const load = () => awaited(source.room(room, next, drawers.at(-1).id), (older) => drawersFrom(source, room, older));
  const more = button("pill", () => more.replaceWith(load()), `Show ${older}`);
  return [cards, more];
}

function drawerCard({ id, text, cut, marks }) {
  const whole = cut && make("p.quiet", "The rest: ", make("code", `graphpalace show ${id}`));
  const card = make("article.drawer", make("p.text", text, cut && "…"), make("p.quiet", marks.join(" · ")), whole);
  return Object.assign(card, { title: `id ${id}` });
}

function pathPanel(app, start, goal, steps) {
  const note = ({ node, link, before }) =>
    before && (link ? linkNote(link) : node.isWing ? "up to the wing" : "within the wing");
  const summary = steps ? counted(steps.length - 1, "step") : "No path: no chain of tunnels joins their wings.";
  return [
    make("header", make("h2", make("bdi", start.name), " → ", make("bdi", goal.name)), make("p.quiet", summary)),
    section("Stops", steps ?? [], (step) => nodeRow(app, step.node, { note: note(step) }), { first: 100 }),
  ];
}

function findingPanel(app, title, note, rooms) {
  return [
    make(
      "header",
      make("h2", title),
      (note || "").split("\n").map((line) => make("p", line)),
    ),
    section("Rooms", rooms, (room) => nodeRow(app, room), { first: 30 }),
  ];
}

function hitRows(app, model, hits) {
  const hitRow = ({ place, text, marks }) => {
    const [room] = model.roomsAt([place]);
    if (room) return nodeRow(app, room, { note: `${text} (${marks.join(" · ")})` });
    return row({ name: place[1], aside: marks[0], note: text, onclick: () => location.reload() }); // a new room
  };
  return section("Memories", hits, hitRow, { first: hits.length }) ?? make("p.quiet", "No memory matches.");
}

/** An element that fills itself when a promise is kept, or says why it was not. */
function awaited(promise, toChildren) {
  const element = make("div", make("p.quiet", "Loading…"));
  promise.then(
    (value) => fill(element, toChildren(value)),
    (error) => fill(element, make("p.error", error.message)),
  );
  return element;
}
