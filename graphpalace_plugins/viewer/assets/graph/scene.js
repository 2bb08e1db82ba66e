// The 3D view. The library runs the layout, the camera and the renderer. Its tooltips take HTML, so they stay off.
"use strict";

const CLICK_SLACK = 5;
const FLIGHT_MILLISECONDS = 700;
const IDLE_MILLISECONDS = 200;
const STILL = matchMedia("(prefers-reduced-motion: reduce)").matches;

/** What stands out while the rest is dimmed: the chosen nodes, those around them, and the beams between. */
class Focus {
  constructor(chosen, around = [], { isPath = false } = {}) {
    this.chosen = new Set(chosen);
    this.nodes = new Set([...chosen, ...around]);
    this.isPath = isPath;
  }

  holds({ ends: [a, b] }) {
    if (!this.nodes.has(a) || !this.nodes.has(b)) return false;
    if (this.isPath) return Math.abs([...this.nodes].indexOf(a) - [...this.nodes].indexOf(b)) === 1;
    return [a, b].some((end) => this.chosen.has(end) || this.chosen.has(end.wing));
  }
}

class Scene {
  #focus = null;
  #hovered = null;
  #drawnView = null;
  #steered = false;
  #resting = false;
  #changedAt = 0;

  /** Throws if the browser has no WebGL. `onPick` gets the node that was clicked, or null. */
  constructor(element, labels, model, onPick) {
    this.element = element;
    this.model = model;
    this.labels = new Labels(labels, model);
    this.graph = new ForceGraph3D(element, { controlType: "orbit", rendererConfig: { antialias: false } })
      .backgroundColor("rgba(0,0,0,0)")
      .showNavInfo(false)
      .enablePointerInteraction(false)
      .nodeLabel(() => "")
      .linkLabel(() => "")
      .nodeVisibility(false)
      .linkVisibility(false)
      .onEngineTick(() => this.#moved())
      .onEngineStop(() => {
        this.#moved();
        element.dataset.layout = "settled";
      });
    this.graph.camera().fov = 32;
    this.graph.controls().addEventListener("start", () => (this.#steered = true));
    this.graph.controls().addEventListener("change", () => this.#wake());
    layOut(this.graph, model);
    new ResizeObserver(() => this.#resize()).observe(element);
    this.#listen(onPick);
  }

  show(focus, { fly = true } = {}) {
    this.#focus = focus;
    if (!this.shapes) return;
    this.shapes.paintBeams(focus);
    if (fly) {
      this.#steered = false;
      this.#frame(STILL ? 0 : FLIGHT_MILLISECONDS);
    }
    this.#wake();
  }

  /** A browser allows a page only a few WebGL contexts. */
  close() {
    this.graph.pauseAnimation().renderer().forceContextLoss();
  }

  #moved() {
    if (!this.shapes) {
      this.shapes = new Shapes(this.graph, this.model);
      this.graph.scene().onBeforeRender = () => this.#draw();
    }
    this.shapes.place();
    this.show(this.#focus, { fly: false });
    if (!this.#steered) this.#frame(0);
  }

  #resize() {
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!width || !height) return this.#rest(); // it is hidden, or another view has its place
    this.graph.width(width).height(height);
    if (this.shapes && !this.#steered) this.#frame(0);
    this.#wake();
  }

  /** Draw no more frames until something changes. */
  #rest() {
    this.#resting = true;
    this.graph.pauseAnimation();
  }

  #wake() {
    [this.#drawnView, this.#changedAt] = [null, performance.now()];
    if (!this.#resting || !this.element.clientWidth) return;
    this.#resting = false;
    this.graph.resumeAnimation();
  }

  /** Move the camera, without turning it, until the focus or else the whole palace is in view. */
  #frame(milliseconds) {
    const nodes = this.#focus ? [...this.#focus.nodes] : this.model.nodes;
    const camera = this.graph.camera();
    const vector = () => camera.position.clone();
    const unturn = camera.quaternion.clone().invert();
    const points = nodes.map((node) => vector().copy(node).applyQuaternion(unturn));
    const [low, high] = ["min", "max"].map((end) => points.reduce((far, point) => far[end](point), points[0].clone()));
    const centre = low.add(high).multiplyScalar(0.5);
    const slope = Math.tan((camera.fov * Math.PI) / 360);
    const aspect = this.element.clientWidth / this.element.clientHeight || 1;
    const margin = this.#focus ? 1.4 : 1.16;
    const distance = points.reduce((most, point) => {
      const { x, y, z } = point.sub(centre);
      return Math.max(most, z + (margin * Math.max(Math.abs(x) / aspect, Math.abs(y)) + 10) / slope);
    }, 480);
    const eye = vector().set(0, 0, distance).add(centre).applyQuaternion(camera.quaternion);
    this.graph.cameraPosition(eye, centre.applyQuaternion(camera.quaternion), milliseconds);
  }

  /** Runs before each frame. Unless the view has changed, only the flow moves. */
  #draw() {
    const camera = this.graph.camera();
    const size = { width: this.graph.width(), height: this.graph.height() };
    if (!STILL) this.shapes.uniforms.time.value = (performance.now() / 1000) % 1000;
    const view = [
      ...camera.matrixWorldInverse.elements.map((value) => value.toFixed(3)),
      size.width,
      size.height,
    ].join();
    if (view === this.#drawnView) {
      const isIdle = this.element.dataset.layout && performance.now() > this.#changedAt + IDLE_MILLISECONDS;
      return STILL && isIdle && queueMicrotask(() => this.#rest()); // once the library has asked for its next frame
    }
    this.#drawnView = view;
    const focal = size.height / 2 / Math.tan((camera.fov * Math.PI) / 360);
    const point = camera.position.clone();
    for (const node of this.model.nodes) {
      const { x, y, z } = point.copy(node).applyMatrix4(camera.matrixWorldInverse);
      const scale = focal / -z;
      node.screen = {
        x: size.width / 2 + x * scale,
        y: size.height / 2 - y * scale,
        depth: -z,
        radius: node.radius * scale,
      };
    }
    this.shapes.uniforms.focal.value = focal;
    this.shapes.paintOrbs(this.#focus);
    this.labels.update(this.#focus, this.#hovered, size);
  }

  #listen(onPick) {
    let pressed = null;
    this.element.addEventListener("pointerdown", (event) => (pressed = event), { capture: true });
    this.element.addEventListener("click", (event) => {
      const dragged = pressed && Math.hypot(event.x - pressed.x, event.y - pressed.y) > CLICK_SLACK;
      if (!dragged) onPick(this.#nodeAt(event));
    });
    this.element.addEventListener("pointermove", (event) => this.#hover(event.buttons ? null : this.#nodeAt(event)));
    this.element.addEventListener("pointerleave", () => this.#hover(null));
  }

  #hover(node) {
    if (node === this.#hovered) return;
    this.#hovered = node;
    this.#wake();
    this.element.classList.toggle("over", Boolean(node));
  }

  /** The nearest node under the pointer, or else one that it just misses. */
  #nodeAt(event) {
    const { left, top } = this.element.getBoundingClientRect();
    const within =
      (slack) =>
      ({ screen }) =>
        screen?.depth > 0 && Math.hypot(event.x - left - screen.x, event.y - top - screen.y) <= screen.radius + slack;
    const farthestFirst = this.shapes?.orbs.items ?? [];
    return farthestFirst.findLast(within(0)) ?? farthestFirst.findLast(within(CLICK_SLACK)) ?? null;
  }
}
