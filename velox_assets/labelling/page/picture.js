// The frame being marked: zooming, panning, and the pointer's clicks and drags, in the image's own pixels.

const SVG = "http://www.w3.org/2000/svg";
// In screen pixels. A press that moves less is a click, so that a point can be placed on top of another.
const DRAG_PX = 4;
const DOT_PX = 4.5;

function shape(kind, attributes) {
  const element = document.createElementNS(SVG, kind);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export class Picture {
  // `on` has click(xy, dot), drag(dot, xy), drop(dot, xy) and redraw(). A dot is a point's number.
  constructor(svg, on) {
    Object.assign(this, { svg, on, size: [1, 1], view: [0, 0, 1, 1], press: null });
    svg.addEventListener("pointerdown", (event) => this.#down(event));
    svg.addEventListener("pointermove", (event) => this.#move(event));
    svg.addEventListener("pointerup", (event) => this.#up(event));
    svg.addEventListener("pointercancel", () => (this.press = null));
    svg.addEventListener("wheel", (event) => this.#zoom(event), { passive: false });
    addEventListener("resize", on.redraw);
  }

  show(image, shares) {
    this.size = [image.naturalWidth, image.naturalHeight];
    this.press = null;
    // Whole coordinates are the centres of pixels.
    const place = { href: image.src, x: -0.5, y: -0.5, width: this.size[0], height: this.size[1] };
    this.svg.querySelector("image").replaceWith(shape("image", { id: "photo", ...place }));
    this.fit(shares);
  }

  fit(shares) {
    this.#look(shares.map((share, side) => share * this.size[side % 2]));
  }

  // Each dot is {xy, colour, offered, asked, joined} or null; `joined` draws a bone from the dot before.
  draw(dots) {
    const radius = DOT_PX / this.svg.getScreenCTM().a;
    const bones = [], circles = [];
    dots.forEach((dot, index) => {
      if (!dot) return;
      const [cx, cy] = dot.xy, before = dot.joined && dots[index - 1];
      if (before) bones.push(shape("line", { x1: before.xy[0], y1: before.xy[1], x2: cx, y2: cy, stroke: dot.colour }));
      const look = { fill: dot.colour, color: dot.colour, class: dot.offered ? "offered" : "placed" };
      circles.push(shape("circle", { cx, cy, r: radius * (dot.offered ? 1.3 : 1), "data-dot": index, ...look }));
      if (dot.asked) circles.push(shape("circle", { cx, cy, r: 2.6 * radius, class: "halo" }));
    });
    this.svg.querySelector("g").replaceChildren(...bones, ...circles);
  }

  #look(view) {
    this.view = view;
    this.svg.setAttribute("viewBox", view.join(" "));
    this.on.redraw();
  }

  #at(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [x, y];
  }

  #within(xy) {
    return xy.map((value, side) => Math.round(100 * Math.min(Math.max(value, 0), this.size[side] - 1)) / 100);
  }

  #down(event) {
    if (event.button !== 0) return;
    const dot = event.target.dataset.dot;
    this.press = { event, xy: this.#at(event), dot: dot === undefined ? null : Number(dot), dragged: false };
    this.svg.setPointerCapture(event.pointerId);
  }

  #move(event) {
    const press = this.press;
    if (!press) return;
    press.dragged ||= Math.hypot(event.clientX - press.event.clientX, event.clientY - press.event.clientY) > DRAG_PX;
    if (!press.dragged) return;
    const [x, y] = this.#at(event), [left, top, width, height] = this.view;
    if (press.dot !== null) this.on.drag(press.dot, this.#within([x, y]));
    else this.#look([left + press.xy[0] - x, top + press.xy[1] - y, width, height]);
  }

  #up(event) {
    const press = this.press;
    this.press = null;
    if (!press) return;
    const inside = press.xy.every((value, side) => value >= -0.5 && value < this.size[side]);
    if (!press.dragged && inside) this.on.click(this.#within(press.xy), press.dot);
    else if (press.dragged && press.dot !== null) this.on.drop(press.dot, this.#within(this.#at(event)));
  }

  #zoom(event) {
    event.preventDefault();
    const [x, y] = this.#at(event), [left, top, width, height] = this.view;
    const wanted = Math.exp(Math.max(-0.2, Math.min(0.2, event.deltaY / 400)));
    const scale = Math.min(Math.max(wanted, 24 / width), (1.5 * this.size[0]) / width);
    this.#look([x - (x - left) * scale, y - (y - top) * scale, width * scale, height * scale]);
  }
}
