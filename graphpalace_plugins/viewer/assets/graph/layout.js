// Where things go: sizes, starting places and forces. A palace always gets the same layout.
"use strict";

const [FEWEST_TICKS, MOST_TICKS] = [30, 80];
// A small palace is laid out before it is first drawn. A large one settles in view, so the page stays responsive.
const NODE_TICKS_BEFORE_DRAWING = 16000;
const MOST_IN_A_RING = 14;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

function layOut(graph, model) {
  seed(model);
  const warmup = Math.min(MOST_TICKS, Math.floor(NODE_TICKS_BEFORE_DRAWING / model.nodes.length));
  const ticks = Math.max(warmup, FEWEST_TICKS);
  graph.d3Force("charge").strength(-45).distanceMax(90).theta(1.2);
  graph
    .d3Force("link")
    .distance((spring) => spring.length)
    .strength((spring) => spring.stiffness);
  graph
    .d3Force("wings", keepApart(model.wings))
    .d3Force("depth", keepDepth(model.rooms))
    .d3AlphaDecay(1 - 0.01 ** (1 / ticks))
    .warmupTicks(warmup)
    .cooldownTicks(ticks - warmup)
    .cooldownTime(Infinity)
    .graphData({ nodes: model.nodes, links: springs(model) });
}

function seed({ wings, rooms }) {
  const fullest = rooms.reduce((most, room) => Math.max(most, room.drawers), 6);
  for (const room of rooms) room.radius = 2.5 + 6 * Math.sqrt(room.drawers / fullest);
  for (const wing of wings) {
    wing.reach = 24 + 9 * Math.sqrt(wing.rooms.size);
    wing.radius = 6 + wing.reach / 12;
  }
  const spread = 1.35 * Math.sqrt(wings.reduce((sum, wing) => sum + wing.reach ** 2, 0));
  wings.forEach((wing, rank) => {
    // A thick disc that faces the camera, so that few wings hide behind others.
    const [distance, angle] = [spread * Math.sqrt(rank / wings.length), rank * GOLDEN_ANGLE];
    wing.x = 1.25 * distance * Math.cos(angle);
    wing.y = 0.85 * distance * Math.sin(angle);
    wing.z = 0.2 * distance * Math.sin(rank * 4);
  });
  wings.forEach(seedRooms);
}

/** A room takes the free seat nearest to where its strongest tunnel leads, so few tunnels cross their own wing. */
function seedRooms(wing) {
  const free = seats(wing);
  const goal = (room) => room.links.map((link) => farEnd(link, room).wing).find((other) => other !== wing);
  const rooms = [...wing.rooms.values()];
  for (const room of [...rooms.filter(goal), ...rooms.filter((room) => !goal(room))]) {
    const { x, y } = goal(room) ?? free[0];
    const distances = free.map((seat) => (seat.x - x) ** 2 + (seat.y - y) ** 2);
    Object.assign(room, ...free.splice(distances.indexOf(Math.min(...distances)), 1));
  }
}

/** A few rooms make a wavy ring, in which none hides another. Many make a sphere. */
function seats({ x, y, z, reach, rooms: { size: count } }) {
  return Array.from({ length: count }, (_, at) => {
    const angle = at * (count <= MOST_IN_A_RING ? (2 * Math.PI) / count : GOLDEN_ANGLE);
    const rise = reach * (count <= MOST_IN_A_RING ? 0.12 * Math.cos(at * Math.PI) : 0.9 * (1 - (2 * at + 1) / count));
    const across = Math.sqrt(reach ** 2 - rise ** 2);
    return { x: x + across * Math.cos(angle), y: y + across * Math.sin(angle), z: z + rise, rise };
  });
}

/** A force that keeps each room as far in front of its wing, or behind it, as it began. */
function keepDepth(rooms) {
  return () => {
    for (const room of rooms) room.vz += 0.3 * (room.wing.z + room.rise - room.z);
  };
}

/** Rooms are held firmly at their wing's reach. Links only turn them towards each other. */
function springs({ rooms, links }) {
  const spokes = rooms.map((room) => ({ source: room.wing, target: room, length: room.wing.reach, stiffness: 0.9 }));
  const ties = links.map(({ ends: [source, target], strength }) => ({
    source,
    target,
    length: source.wing === target.wing ? 36 : source.wing.reach + target.wing.reach,
    stiffness: (0.04 * strength) / Math.max(source.links.length, target.links.length),
  }));
  return [...spokes, ...ties];
}

/** A force that parts wings whose rooms would mingle, as seen from the front. */
function keepApart(wings) {
  function push(wing, x, y) {
    for (const node of [wing, ...wing.rooms.values()]) {
      node.vx += x;
      node.vy += y;
    }
  }
  return (alpha) => {
    for (let first = 0; first < wings.length; first++) {
      for (let second = first + 1; second < wings.length; second++) {
        const [a, b] = [wings[first], wings[second]];
        const [x, y, least] = [b.x - a.x, b.y - a.y, 1.35 * (a.reach + b.reach)];
        if (x * x + y * y >= least * least) continue;
        const share = 0.3 * alpha * (least / (Math.hypot(x, y) || 1) - 1);
        push(a, -x * share, -y * share);
        push(b, x * share, y * share);
      }
    }
  };
}
