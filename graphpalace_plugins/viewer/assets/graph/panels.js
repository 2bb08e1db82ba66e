// What the panel beside the graph holds. Every row is a link.
"use strict";

const MOST_IDS_IN_AN_ADDRESS = 500;
const REASONS = { user: "made by you", name: "same name", entity: "shared names", content: "alike in content" };

function placeOf(node) {
  return node.isWing ? { wing: node.name } : { wing: node.wing.name, room: node.name };
}

function row({ href, colour, name, aside, note }) {
  const dot = make("i.dot");
  dot.style.background = colour;
  const line = make("span", dot, make("span.name", name), aside && make("span.aside", aside));
  return link("a.row", href, line, note && make("span.note", note));
}

function nodeRow(node, fields) {
  const aside = node.isWing ? counted(node.rooms.size, "room") : node.wing.name;
  return row({ href: address("graph", placeOf(node)), colour: node.colour, name: node.name, aside, ...fields });
}

/** `total` counts those that the page lacks too. */
function rows(title, items, toRow, { first = 8, total = items.length, lead } = {}) {
  if (!items.length) return null;
  const toElement = (item) => toRow(item, items.indexOf(item));
  const list = pagedList({ key: title, load: pagesOf(items), toElement, first, noun: "other" });
  return section(
    title,
    lead,
    list,
    total > items.length && make("p.small", `Of ${total.toLocaleString("en")} in all.`),
  );
}

function linkNote({ kind, strength, reason, label }) {
  return `${kind} ${Math.round(100 * strength)}% · ${[REASONS[reason], label].filter(Boolean).join(": ")}`;
}

/** For each kind of finding, what its rows and its panel say. */
function findingsOf({ weakLinks, conflicts, themes }) {
  return {
    theme: themes.map((theme, at) => ({
      ...theme,
      name: theme.label || `Theme ${at + 1}`,
      aside: theme.drawers.toLocaleString("en"),
    })),
    weak: weakLinks.map(({ places, holds }) => ({
      places,
      name: places.map(([wing]) => wing).join(" ↔ "),
      note: holds.length
        ? `The only way to ${holds.join(", ")}`
        : `Faint: ${places.map(([, room]) => room).join(" ↔ ")}`,
    })),
    conflict: conflicts.map(({ places, facts }) => ({ places, name: "Two facts disagree", note: facts.join("\n") })),
  };
}

function overviewPanel(model, { findings, memories }) {
  const found = findingsOf(findings);
  const findingRow = (kind) => (finding, at) => {
    const colour = model.roomsAt(finding.places)[0]?.colour;
    return row({ ...finding, colour, href: address("graph", { finding: kind, number: at + 1 }) });
  };
  const tunnels = model.links.filter(({ kind }) => kind === "tunnel").length;
  const isolated = model.marksIsolated ? model.wings.filter((wing) => wing.isolated) : [];
  const totals = [counted(model.rooms.length, "room"), counted(memories, "memory"), counted(tunnels, "tunnel")];
  return [
    heading("Graph", totals.join(" · ")),
    !tunnels &&
      make("p.small", "Welcome. Tunnels appear by themselves, once rooms in two wings have something in common."),
    rows("Wings", model.wings, (wing) => nodeRow(wing), { lead: MEANINGS.wing }),
    rows("Main themes", found.theme, findingRow("theme"), { lead: "What many memories are about, in any room." }),
    rows("Isolated wings", isolated, (wing) => nodeRow(wing), { first: 3, lead: "No tunnel reaches these." }),
    rows("Weak links", found.weak, findingRow("weak"), {
      first: 3,
      total: findings.totalWeakLinks,
      lead: "Tunnels that are faint, or that much depends on.",
    }),
    rows("Conflicts", found.conflict, findingRow("conflict"), { first: 3, total: findings.totalConflicts }),
    section("The palace's words", null, meanings("room", "drawer", "tunnel", "hall", "trail")),
  ];
}

function wingPanel(wing) {
  const rooms = [...wing.rooms.values()].sort((a, b) => b.drawers - a.drawers);
  return [
    heading(wing.name, `A wing: a project, person or area of life. It has ${counted(rooms.length, "room")}.`),
    wing.description && make("p", wing.description),
    wing.isolated && make("p.small", "No tunnel joins it to another wing yet."),
    rows("Rooms", rooms, (room) => nodeRow(room, { aside: counted(room.drawers, "memory") }), {
      first: 30,
      lead: MEANINGS.room,
    }),
  ];
}

function roomPanel(room) {
  const links = room.links.toSorted((a, b) => b.strength - a.strength);
  const wing = link("a", address("graph", placeOf(room.wing)), make("bdi", room.wing.name));
  const heat = room.heat > 0 && ` It has proved useful: its trail is at ${Math.round(100 * room.heat)}%.`;
  return [
    heading(room.name, ["A room, or topic, in the wing ", wing, ".", heat]),
    room.description && make("p", room.description),
    link("a.button", address("graph", { ...placeOf(room), path: 1 }), "Path from here"),
    rows("Links", links, (each) => nodeRow(farEnd(each, room), { note: linkNote(each) }), {
      first: 4,
      lead: "A tunnel leads to another wing, and a hall stays in this one.",
    }),
    app.holdsText
      ? contentsOf(room)
      : section("Memories", `${counted(room.drawers, "memory")}. This file has no memory text.`),
  ];
}

function contentsOf(room) {
  const facts = awaited(app.source.read("room", { ...placeOf(room), limit: 0 }), ({ facts, totalFacts }) =>
    rows("Facts", facts, (fact) => make("p.fact", fact), { first: 5, total: totalFacts }),
  );
  const memories = pagedList({
    key: "memories",
    load: (range) => app.source.read("recent", { ...placeOf(room), ...range }),
    toElement: (memory) => linkedCard(memory),
    noun: "older memory",
    empty: "This room is empty.",
    above: ({ total }) => shareHeld(total, room.drawers, "newest first"),
  });
  return [facts, section("Memories", null, memories)];
}

function shareHeld(held, all, order) {
  const lacking = !app.data.served && held < all && ` This file leaves out ${(all - held).toLocaleString("en")} more.`;
  return make("p.lead", `${counted(held, "memory")}, ${order}.`, lacking);
}

function findingPanel({ name, note, ids, drawers }, kind, rooms) {
  return [
    heading(name, note),
    kind === "conflict" && app.data.served && link("a.button", address("review"), "Settle it in Review"),
    ids && section("Memories", null, themeMemories(ids, drawers)),
    rows("Rooms", rooms, (room) => nodeRow(room), { first: 30 }),
  ];
}

function themeMemories(every, drawers) {
  const ids = app.data.served ? every : every.filter((id) => app.source.byId.has(id));
  async function load({ offset, limit }) {
    const wanted = ids.slice(offset, offset + Math.min(limit, MOST_IDS_IN_AN_ADDRESS));
    const items = await app.source.read("memories", { ids: JSON.stringify(wanted) });
    return { items, offset: offset + wanted.length - items.length, total: ids.length }; // some may be forgotten
  }
  const above = ({ total }) => shareHeld(total, drawers, "the most typical first");
  const toElement = (memory) => linkedCard(memory);
  return pagedList({ key: "theme", load, toElement, first: MOST_AT_ONCE, noun: "more memory", above });
}

function pathPanel(start, goal, steps) {
  const note = ({ node, link, before }) =>
    before && (link ? linkNote(link) : node.isWing ? "up to the wing" : "within the wing");
  const summary = steps ? counted(steps.length - 1, "step") : "No path: no chain of tunnels joins their wings.";
  return [
    heading([make("bdi", start.name), " → ", make("bdi", goal.name)], summary),
    rows("Stops", steps ?? [], (step) => nodeRow(step.node, { note: note(step) }), { first: 100 }),
  ];
}
