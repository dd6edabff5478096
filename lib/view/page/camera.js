// Pan and zoom, by wheel, mouse and fingers.

const SMALLEST_SCALE = 0.03;
const LARGEST_SCALE = 3;
const READABLE_SCALE = 0.9;
const DRAG_THRESHOLD = 4;

export class Camera {
  // `moved` hears each move that the user makes.
  constructor(canvas, scene, moved) {
    Object.assign(this, { canvas, scene, moved, x: 0, y: 0, scale: 1, isDragging: false });
    this.size = { width: 1, height: 1 };
    this.pointers = new Map();
    canvas.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button === 0) this.pointers.set(event.pointerId, event);
      this.isDragging = false;
    });
    window.addEventListener("pointermove", (event) => this.drag(event));
    for (const name of ["pointerup", "pointercancel"]) {
      window.addEventListener(name, (event) => this.pointers.delete(event.pointerId));
    }
    // The end of a drag is no click on what lies beneath.
    canvas.addEventListener("click", (event) => this.isDragging && event.stopPropagation(), true);
  }

  get frame() {
    return this.canvas.getBoundingClientRect();
  }

  // The point of the drawing that lies in the middle, and the scale.
  look(x, y, scale) {
    const within = (number, low, high) => Math.min(Math.max(number, low), high);
    this.x = within(x, 0, this.size.width);
    this.y = within(y, 0, this.size.height);
    this.scale = within(scale, SMALLEST_SCALE, LARGEST_SCALE);
    this.height = this.frame.height;
    const left = this.frame.width / 2 - this.x * this.scale;
    const top = this.height / 2 - this.y * this.scale;
    this.scene.setAttribute("transform", `translate(${left},${top}) scale(${this.scale})`);
  }

  // The top stays, so that nothing jumps when the command of a cut appears below.
  resize() {
    const growth = this.frame.height - this.height;
    if (growth) this.pan(0, growth / 2);
    else this.look(this.x, this.y, this.scale);
  }

  pan(across, down) {
    this.look(this.x + across / this.scale, this.y + down / this.scale, this.scale);
    this.moved();
  }

  // The point under the pointer stays where it is.
  zoom(factor, pointer) {
    const { left, top, width, height } = this.frame;
    const scale = Math.min(Math.max(this.scale * factor, SMALLEST_SCALE), LARGEST_SCALE);
    const shift = pointer ? 1 / this.scale - 1 / scale : 0;
    const across = (pointer?.clientX ?? 0) - left - width / 2;
    const down = (pointer?.clientY ?? 0) - top - height / 2;
    this.look(this.x + across * shift, this.y + down * shift, scale);
    this.moved();
  }

  get fittingScale() {
    return Math.min(this.frame.width / this.size.width, this.frame.height / this.size.height, 1.15);
  }

  fit() {
    this.look(this.size.width / 2, this.size.height / 2, this.fittingScale);
    this.moved();
  }

  // The whole level if it can be read so, and else its top, around `first`.
  start(first) {
    const { width, height } = this.frame;
    const across = width / this.size.width;
    const isNearlyNarrow = across < READABLE_SCALE && across > 0.65;
    const scale = Math.max(this.fittingScale, isNearlyNarrow ? across : READABLE_SCALE);
    const half = Math.min(width / scale, this.size.width) / 2;
    const x = Math.min(Math.max(first?.x ?? 0, half), this.size.width - half);
    this.look(x, Math.min(height / scale, this.size.height) / 2, scale);
  }

  // Move only if the place is not in plain sight.
  reveal({ x, y, width, height }) {
    const fits = (distance, size, room) =>
      this.scale >= 0.5 && (Math.abs(distance) + size / 2) * this.scale < room / 2 - 20;
    const fitsAcross = fits(x - this.x, width, this.frame.width);
    if (fitsAcross && fits(y - this.y, height, this.frame.height)) return;
    this.look(fitsAcross ? this.x : x, y, this.scale >= 0.5 ? this.scale : READABLE_SCALE);
  }

  turnWheel(event) {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const [across, down] = [event.deltaX * unit, event.deltaY * unit];
    // A touchpad's pinch arrives as the wheel with Ctrl.
    if (event.ctrlKey || event.metaKey) {
      this.zoom(Math.exp(-Math.max(-25, Math.min(25, down)) / 100), event);
    } else if (event.shiftKey && !across) {
      this.pan(down, 0);
    } else {
      this.pan(across, down);
    }
  }

  drag(event) {
    const last = this.pointers.get(event.pointerId);
    if (!last) return;
    if (!event.buttons) this.pointers.delete(event.pointerId);
    const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    if (!event.buttons || (!this.isDragging && distance(event, last) < DRAG_THRESHOLD)) return;
    this.isDragging = true;
    this.pointers.set(event.pointerId, event);
    const other = [...this.pointers.values()].find((pointer) => pointer !== event);
    if (other) this.zoom(distance(event, other) / (distance(last, other) || 1), other);
    else this.pan(last.clientX - event.clientX, last.clientY - event.clientY);
  }
}
