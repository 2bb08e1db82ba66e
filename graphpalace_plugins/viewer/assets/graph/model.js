// The palace as linked objects, and what can be worked out from them. Nothing here touches the page.
"use strict";

// Red is kept for wings without tunnels, and orange for heat.
const WING_COLOURS = [
  "#6ea8ff",
  "#b48cff",
  "#5fdc9a",
  "#f2df74",
  "#f59ad8",
  "#7fdcff",
  "#b5e06a",
  "#8f8fff",
  "#d9c3a5",
];
const ISOLATED_COLOUR = "#ff4d5a";

class PalaceModel {
  #wings = new Map();

  constructor(data) {
    for (const wing of data.wings) this.#addWing(wing);
    this.rooms = data.rooms.map((room) => this.#addRoom(room));
    this.wings = [...this.#wings.values()].sort((a, b) => b.drawers - a.drawers);
    this.nodes = [...this.wings, ...this.rooms];
    this.links = data.links.map((link) => this.#addLink(link));

    const isolated = new Set(data.findings.isolatedWings);
    // Red marks an exception. In a young palace, having no tunnels is the rule.
    this.marksIsolated = isolated.size > 0 && isolated.size <= this.wings.length / 2;
    this.wings.forEach((wing, rank) => {
      wing.isolated = isolated.has(wing.name);
      const own = WING_COLOURS[rank % WING_COLOURS.length];
      wing.colour = wing.isolated && this.marksIsolated ? ISOLATED_COLOUR : own;
      for (const room of wing.rooms.values()) room.colour = wing.colour;
    });
  }

  #addWing(fields) {
    const wing = { ...fields, isWing: true, drawers: 0, heat: 0, rooms: new Map() };
    this.#wings.set(wing.name, wing);
    return wing;
  }

  #addRoom(fields) {
    const wing = this.wing(fields.wing) ?? this.#addWing({ name: fields.wing });
    const room = { ...fields, wing, links: [] };
    wing.rooms.set(room.name, room);
    wing.drawers += room.drawers;
    return room;
  }

  #addLink(fields) {
    const link = { ...fields, ends: fields.ends.map((number) => this.rooms[number]) };
    for (const room of link.ends) room.links.push(link);
    return link;
  }

  wing(name) {
    return this.#wings.get(name);
  }

  /** The rooms at some [wing, room] pairs, leaving out any that is newer than the page. */
  roomsAt(places) {
    return places.map(([wing, room]) => this.wing(wing)?.rooms.get(room)).filter(Boolean);
  }

  /** The wings and rooms whose names hold every word, the closest match and then the fullest first. */
  find(query) {
    const wanted = simplified(query).trim();
    const words = wanted.split(/[\s/]+/);
    const found = [];
    for (const node of this.nodes) {
      const name = simplified(node.name);
      const whole = node.isWing ? name : `${simplified(node.wing.name)}/${name}`;
      if (!words.every((word) => whole.includes(word))) continue;
      const closeness = [whole === wanted || name === wanted, name.startsWith(wanted), name.includes(wanted), true];
      found.push({ node, rank: closeness.indexOf(true) });
    }
    return found.sort((a, b) => a.rank - b.rank || b.node.drawers - a.node.drawers).map(({ node }) => node);
  }

  /** The cheapest steps from one room to another, or null. A step with no link enters or leaves a wing's anchor. */
  path(start, goal) {
    const best = new Map([[start, { node: start, cost: 0 }]]);
    const open = new Set(best.values());
    while (open.size) {
      let step = null;
      for (const other of open) if (!step || other.cost < step.cost) step = other;
      if (step.node === goal) return stepsTo(step);
      open.delete(step);
      for (const { node, link, cost } of exits(step.node)) {
        const known = best.get(node);
        if (known && known.cost <= step.cost + cost) continue;
        const next = { node, link, cost: step.cost + cost, before: step };
        open.delete(known);
        open.add(next);
        best.set(node, next);
      }
    }
    return null;
  }
}

/** Any hall is cheaper than the two steps through a wing, and a strong link is cheaper than a weak one. */
function exits(node) {
  if (node.isWing) return [...node.rooms.values()].map((room) => ({ node: room, cost: 1 }));
  const links = node.links.map((link) => ({ node: farEnd(link, node), link, cost: 2 - link.strength }));
  return [...links, { node: node.wing, cost: 1 }];
}

function stepsTo(last) {
  const steps = [];
  for (let step = last; step; step = step.before) steps.unshift(step);
  return steps;
}

function farEnd(link, room) {
  return link.ends[link.ends[0] === room ? 1 : 0];
}
