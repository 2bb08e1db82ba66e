// Name the nodes that matter most, as far as the names fit without overlapping.
"use strict";

const MOST_LABELS = 60;
const SMALLEST_NAMED_RADIUS = 3;

class Labels {
  #made = new Map();

  constructor(element, model) {
    this.element = element;
    this.byWeight = [...model.wings, ...model.rooms.toSorted((a, b) => b.heat - a.heat || b.drawers - a.drawers)];
  }

  update(focus, hovered, { width, height }) {
    const chosen = new Set([hovered, ...(focus?.chosen ?? [])].filter(Boolean));
    const near = (node) => node.isWing || node.screen.radius >= SMALLEST_NAMED_RADIUS;
    const wanted = new Set([...chosen, ...(focus?.nodes ?? []), ...this.byWeight.filter(near)]);
    const boxes = [];
    for (const node of wanted) {
      if (boxes.length === MOST_LABELS) break;
      const { x, y, depth } = node.screen;
      if (depth <= 0 || x < 0 || x > width || y < 0 || y > height) continue;
      const box = placings(node).find((box) => !boxes.some((other) => overlap(box, other)));
      if (box) boxes.push(box);
    }
    fill(
      this.element,
      boxes.map((box) => this.#label(box, chosen.has(box.node), focus)),
    );
  }

  #label({ node, x, y }, isChosen, focus) {
    if (!this.#made.has(node)) this.#made.set(node, make(node.isWing ? "span.label.wing" : "span.label", node.name));
    const label = this.#made.get(node);
    label.classList.toggle("chosen", isChosen);
    label.style.color = node.isWing && !isChosen ? node.colour : "";
    label.style.opacity = isChosen || node.isWing || !focus || focus.nodes.has(node) ? 1 : 0.75;
    label.style.transform = `translate(${x}px, ${y}px) translate(-50%, -50%)`;
    return label;
  }
}

/** Below the node, or else above it. The width is a guess, since measuring would lay the page out again. */
function placings(node) {
  const { x, y, radius } = node.screen;
  const width = Math.min(200, node.name.length * (node.isWing ? 8.5 : 6.5) + 12);
  const gap = radius * 1.45 + 10;
  return [y + gap, y - gap].map((middle) => ({ node, x, y: middle, width }));
}

function overlap(a, b) {
  return Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < 19;
}
