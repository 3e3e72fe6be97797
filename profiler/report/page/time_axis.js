// The span of time that the timeline and the memory chart both show, its ruler, and its gestures.

const NARROWEST_VIEW = 1e4;
const DRAG_PIXELS = 4;

class TimeView extends Signal {
  constructor(duration) {
    const whole = Math.max(duration, NARROWEST_VIEW);
    super({start: 0, span: whole});
    this.whole = whole;
  }

  show(start, span) {
    const kept = Math.min(Math.max(span, NARROWEST_VIEW), this.whole);
    const centred = start + (span - kept) / 2;
    this.set({start: Math.min(Math.max(centred, 0), this.whole - kept), span: kept});
  }

  /** Shows an interval with a margin around it. */
  fit(start, end) {
    this.show(start - 0.03 * (end - start), 1.06 * (end - start));
  }

  /** Keeps still the time at `anchor`, a fraction of the width. */
  zoom(factor, anchor = 0.5) {
    const {start, span} = this.value;
    const zoomed = Math.min(Math.max(span / factor, NARROWEST_VIEW), this.whole);
    this.show(start + anchor * (span - zoomed), zoomed);
  }

  pan(widths) {
    this.show(this.value.start + widths * this.value.span, this.value.span);
  }

  timeAt(fraction) {
    return this.value.start + fraction * this.value.span;
  }

  /** Round times about 110 pixels apart, as [x, label]. */
  ticks(width) {
    const {start, span} = this.value;
    const wanted = span * 110 / Math.max(width, 110);
    const power = 10 ** Math.floor(Math.log10(wanted));
    const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= wanted);
    const [unit, size] = timeUnit(start + span);
    const digits = Math.max(0, -Math.floor(Math.log10(step / size) + 1e-9));
    const first = Math.ceil(start / step);
    return Array.from({length: Math.floor((start + span) / step) - first + 1}, (_, i) => {
      const time = (first + i) * step;
      return [(time - start) / span * width, `${(time / size).toFixed(digits)} ${unit}`];
    });
  }
}

const fractionAcross = (canvas, pointer) =>
    (pointer.clientX - canvas.getBoundingClientRect().left) / canvas.clientWidth;

/** Calls `moved(from, to)` with fractions of the width, and then `ended(pointer, wasDragged)`. */
function followDrags(canvas, moved, ended) {
  canvas.onpointerdown = (down) => {
    if (down.button) return;
    let wasDragged = false;
    const drag = new AbortController();
    const listen = (name, listener) => canvas.addEventListener(name, listener, {signal: drag.signal});
    canvas.setPointerCapture(down.pointerId);
    listen('pointermove', (pointer) => {
      wasDragged ||= Math.abs(pointer.clientX - down.clientX) > DRAG_PIXELS;
      if (wasDragged) moved(fractionAcross(canvas, down), fractionAcross(canvas, pointer));
    });
    listen('lostpointercapture', () => drag.abort());
    listen('pointerup', (pointer) => ended(pointer, wasDragged));
  };
}

/** Lets the mouse and the keyboard move the view. Plain scrolling is left to the page. */
function navigate(canvas, view, clicked = () => {}) {
  let anchor = 0.5;
  let before;
  canvas.addEventListener('pointerdown', () => before = view.value);
  canvas.addEventListener('pointermove', (pointer) => anchor = fractionAcross(canvas, pointer));
  canvas.addEventListener('pointerleave', hideTooltip);
  followDrags(canvas, (from, to) => view.show(before.start + (from - to) * before.span, before.span),
              (pointer, wasDragged) => wasDragged || clicked(pointer));
  canvas.addEventListener('wheel', (wheel) => {
    if (wheel.ctrlKey || wheel.metaKey) {
      const pixels = Math.min(Math.max(wheel.deltaY, -60), 60);  // A pinch comes in small steps.
      view.zoom(Math.exp(-pixels / 100), fractionAcross(canvas, wheel));
    } else if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) {
      view.pan(wheel.deltaX / canvas.clientWidth);
    } else {
      return;
    }
    wheel.preventDefault();
  }, {passive: false});
  const keys = new Map([
    ['KeyW', () => view.zoom(1.5, anchor)],
    ['KeyS', () => view.zoom(1 / 1.5, anchor)],
    ['KeyA', () => view.pan(-0.15)],
    ['KeyD', () => view.pan(0.15)],
  ]);
  addEventListener('keydown', (key) => {
    const isPlain = !key.ctrlKey && !key.metaKey && !key.altKey && key.target.tagName !== 'INPUT';
    if (isPlain && canvas.matches(':hover, :focus')) keys.get(key.code)?.();
  });
  view.watch(hideTooltip);
}

/** Draws the ruler, and where the view lies in the whole. Dragging along it zooms to that range. */
function showRuler(canvas, view, theme) {
  const range = new Signal();
  followDrags(canvas, (from, to) => range.set([Math.min(from, to), Math.abs(to - from)]), () => {
    if (range.value) view.show(view.timeAt(range.value[0]), range.value[1] * view.value.span);
    range.set(undefined);
  });
  keepDrawn(canvas, [view, theme, range], () => {
    const {context, width, height, colour} = beginDrawing(canvas);
    const box = (name, ...sides) => {
      context.fillStyle = colour(name);
      context.fillRect(...sides);
    };
    if (range.value) box('chosen', range.value[0] * width, 0, range.value[1] * width, height);
    for (const [x, label] of view.ticks(width)) {
      box('rule', Math.round(x), 5, 1, height);
      context.fillStyle = colour('muted');
      if (x + 4 + context.measureText(label).width < width) context.fillText(label, x + 4, 11);
    }
    box('rule', 0, height - 2, width, 2);
    const {start, span} = view.value;
    const thumb = Math.max(span / view.whole * width, 6);
    const left = Math.min(start / view.whole * width, width - thumb);
    if (span < view.whole) box('accent', left, height - 3, thumb, 3);
  });
}

function drawTimeGrid({context, width, height, colour}, view) {
  context.fillStyle = colour('rule');
  for (const [x] of view.ticks(width)) context.fillRect(Math.round(x), 0, 1, height);
}
