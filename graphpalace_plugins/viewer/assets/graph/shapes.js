// Draw all nodes as one mesh and all links as another. The library's own objects would cost a draw call each.
"use strict";

/** The library bundles three.js without exporting it, so its classes are taken from objects that it has made. */
function threeClasses(graph) {
  const Mesh = graph.scene().children.find((child) => child.isMesh).constructor;
  const { geometry } = new Mesh();
  return {
    Mesh,
    Geometry: geometry.constructor,
    Attribute: geometry.setFromPoints([]).getAttribute("position").constructor,
    ShaderMaterial: graph.postProcessingComposer().copyPass.material.constructor,
  };
}

/** One rectangle for each item. A shader places its corners, given the item's attributes. */
class Quads {
  constructor(three, items, shader, uniforms) {
    this.items = items;
    this.geometry = new three.Geometry();
    this.geometry.setIndex(items.flatMap((_, at) => [0, 1, 2, 2, 1, 3].map((corner) => 4 * at + corner)));
    this.geometry.setAttribute(
      "corner",
      new three.Attribute(
        items.flatMap(() => [-1, -1, 1, -1, -1, 1, 1, 1]),
        2,
      ),
    );
    const { attributes, order, ...source } = shader;
    for (const [name, size] of Object.entries(attributes)) {
      this.geometry.setAttribute(name, new three.Attribute(new Float32Array(4 * size * items.length), size));
    }
    const options = { uniforms, transparent: true, premultipliedAlpha: true, depthTest: false };
    this.mesh = new three.Mesh(this.geometry, new three.ShaderMaterial({ ...source, ...options }));
    Object.assign(this.mesh, { frustumCulled: false, renderOrder: order });
  }

  set(name, valuesOf) {
    const attribute = this.geometry.getAttribute(name);
    const { array, itemSize } = attribute;
    this.items.forEach((item, at) => {
      const values = valuesOf(item);
      for (let slot = 0; slot < 4 * itemSize; slot++) array[4 * itemSize * at + slot] = values[slot % itemSize];
    });
    attribute.needsUpdate = true;
  }
}

const HEAT_GLSL = "const vec3 HEAT = vec3(1.0, 0.62, 0.2);";

// `look` is the radius, the heat, the opacity, and 1 for a ring. Colours are premultiplied, so a glow adds light.
const ORBS = {
  order: 2,
  attributes: { position: 3, tint: 3, look: 4 },
  vertexShader: `
    attribute vec2 corner; attribute vec3 tint; attribute vec4 look;
    uniform float focal;
    varying vec2 spot; varying vec3 colour; varying vec4 style; varying float pixel;
    void main() {
      vec4 centre = modelViewMatrix * vec4(position, 1.0);
      float radius = max(look.x, -1.3 * centre.z / focal);
      spot = corner * (look.y + look.w > 0.0 ? 3.4 : 1.7);
      colour = tint; style = look; pixel = -centre.z / focal / radius;
      gl_Position = projectionMatrix * (centre + vec4(spot * radius, 0.0, 0.0));
    }`,
  fragmentShader: `${HEAT_GLSL}
    varying vec2 spot; varying vec3 colour; varying vec4 style; varying float pixel;
    void main() {
      float r = length(spot);
      float body = 1.0 - smoothstep(1.0 - pixel, 1.0 + pixel, r);
      vec3 normal = vec3(spot, sqrt(max(1.0 - r * r, 0.0)));
      float light = max(dot(normal, vec3(-0.4, 0.5, 0.77)), 0.0);
      vec3 surface = colour * (0.5 + 0.55 * light) + 0.3 * pow(light, 18.0);
      float wide = pow(max(3.4 - r, 0.0) / 2.4, 2.4), close = pow(max(1.7 - r, 0.0) / 0.7, 2.0);
      float ring = style.w * (1.0 - smoothstep(0.03, 0.03 + 1.5 * pixel, abs(r - 1.4)));
      float own = 0.16 * close + 0.22 * style.w * wide + 0.6 * ring, heat = style.y * wide;
      vec4 glow = vec4(colour * own + HEAT * heat, own + heat);
      gl_FragColor = mix(glow / max(glow.a, 1.0), vec4(surface, 1.0), body) * style.z;
    }`,
};

// `look` is the width in pixels, the opacity, how much flow shows, and the flow's phase.
const BEAMS = {
  order: 1,
  attributes: { position: 3, far: 3, tint: 3, look: 4 },
  vertexShader: `
    attribute vec2 corner; attribute vec3 far; attribute vec3 tint; attribute vec4 look;
    uniform float focal;
    varying vec2 spot; varying vec3 colour; varying vec4 style; varying float scale;
    void main() {
      vec3 a = (modelViewMatrix * vec4(position, 1.0)).xyz, b = (modelViewMatrix * vec4(far, 1.0)).xyz;
      vec3 end = corner.x < 0.0 ? a : b;
      float side = corner.y * (0.5 * look.x + 1.0 + 2.5 * look.z);
      spot = vec2(corner.x < 0.0 ? 0.0 : distance(a, b), side);
      colour = tint; style = look; scale = focal / max(-end.z, 1.0);
      gl_Position = projectionMatrix * vec4(end + normalize(cross(b - a, end)) * side / scale, 1.0);
      if (look.y == 0.0) gl_Position = vec4(2.0, 2.0, 2.0, 1.0);
    }`,
  fragmentShader: `${HEAT_GLSL}
    uniform float time;
    varying vec2 spot; varying vec3 colour; varying vec4 style; varying float scale;
    const float GAP = 46.0, SPEED = 0.4;
    void main() {
      float line = style.y * clamp(0.5 * style.x + 0.5 - abs(spot.y), 0.0, 1.0);
      float along = (fract(spot.x / GAP - time * SPEED + style.w) - 0.5) * GAP * scale;
      float size = 0.5 * style.x + 0.8 + 1.6 * style.z;
      float spark = style.z * (1.0 - smoothstep(0.3 * size, size, length(vec2(0.6 * along, spot.y))));
      gl_FragColor = mix(vec4(colour, 1.0) * line, vec4(mix(colour, vec3(1.0), 0.7), 1.0), spark);
    }`,
};

const TUNNEL_TINT = [0.31, 0.85, 0.82];
const HEAT_TINT = [1, 0.62, 0.2];
const PATH_TINT = [1, 1, 1];
const FEW_NODES = 100;
const MOST_TUNNELS = 400;
const MOST_FLOWING = 60;

class Shapes {
  constructor(graph, model) {
    const three = threeClasses(graph);
    const spokes = model.rooms.map((room) => ({ kind: "spoke", ends: [room.wing, room], heat: 0 }));
    const tunnels = model.links.filter((link) => link.kind === "tunnel");
    // They come strongest first. Too many would be a fog, so the rest show only when they are in focus.
    this.spare = new Set(tunnels.slice(MOST_TUNNELS));
    this.clarity = Math.min(1, (40 / (tunnels.length - this.spare.size)) ** 0.6);
    this.flowing = new Set(tunnels.slice(0, MOST_FLOWING));
    this.uniforms = { focal: { value: 1 }, time: { value: 0 } };
    this.orbs = new Quads(three, [...model.nodes], ORBS, this.uniforms);
    this.beams = new Quads(three, [...spokes, ...model.links], BEAMS, this.uniforms);
    graph.scene().add(this.orbs.mesh, this.beams.mesh);
    for (const node of model.nodes) node.tint = tintOf(node.colour);
  }

  place() {
    this.beams.set("position", (beam) => coordinates(beam.ends[0]));
    this.beams.set("far", (beam) => coordinates(beam.ends[1]));
  }

  /** Orbs are drawn from the farthest to the nearest, since their glow rules out a depth test. */
  paintOrbs(focus) {
    this.orbs.items.sort((a, b) => b.screen.depth - a.screen.depth);
    this.orbs.set("position", coordinates);
    this.orbs.set("tint", (node) => node.tint);
    this.orbs.set("look", (node) => {
      const opacity = !focus || focus.nodes.has(node) ? 1 : this.#dimmed(focus);
      return [node.radius, node.heat, opacity, node.isWing || focus?.chosen.has(node) ? 1 : 0];
    });
  }

  paintBeams(focus) {
    this.beams.set("tint", (beam) => {
      if (focus?.isPath && focus.holds(beam)) return PATH_TINT;
      const own = beam.kind === "tunnel" ? TUNNEL_TINT : beam.ends[0].tint;
      return own.map((part, at) => part + (HEAT_TINT[at] - part) * Math.min(1, 2 * beam.heat));
    });
    this.beams.set("look", (beam) => [...this.#beamLook(beam, focus), (beam.ends[0].x * 0.37) % 1]);
  }

  /** The opacity of what is out of focus. A path, or a crowded palace, needs more contrast. */
  #dimmed(focus) {
    return focus.isPath || this.orbs.items.length > FEW_NODES ? 0.4 : 0.8;
  }

  #beamLook(beam, focus) {
    const held = focus?.holds(beam);
    if (held && focus.isPath) return [3.5, 0.75, 1];
    if (!held && !beam.heat && this.spare.has(beam)) return [0, 0, 0];
    const emphasis = focus && !held ? this.#dimmed(focus) : 1;
    const clarity = held ? Math.max(this.clarity, Math.min(1, 30 / focus.nodes.size)) : this.clarity;
    if (beam.kind === "spoke") return [1, 0.3 * emphasis * Math.sqrt(clarity), 0];
    if (beam.kind === "hall")
      return [1 + 2 * beam.heat, emphasis * Math.max(clarity * (held ? 0.6 : 0.22), beam.heat), 0];
    const flow = (held && clarity > 0.5) || this.flowing.has(beam) ? emphasis * Math.sqrt(clarity) : 0;
    const width = (0.6 + 3.4 * beam.strength ** 2) * (0.4 + 0.6 * clarity);
    return [width, emphasis * Math.max(0.6 * clarity, beam.heat), flow];
  }
}

function tintOf(hex) {
  return [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16) / 255);
}

function coordinates({ x, y, z }) {
  return [x, y, z];
}
