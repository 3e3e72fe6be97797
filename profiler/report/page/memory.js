// Memory in use over the timeline's span of time, and what held it at its peak.

function showMemory(data, view, theme) {
  if (!data.allocators.length) {
    fill(byId('memory-body'), {}, emptyNote('This profile records no allocations.'));
    return;
  }
  const canvas = byId('memory-canvas');
  const allocator = chooser(byId('memory-allocators'), data.allocators.map((one) => [one.name, one]));
  allocator.watch(showHolders);
  showHolders(allocator.value);
  showRuler(byId('memory-axis'), view, theme);
  navigate(canvas, view);
  canvas.ondblclick = () => view.show(0, view.whole);
  canvas.onpointermove = (pointer) => {
    const time = view.timeAt(fractionAcross(canvas, pointer));
    const bytes = allocator.value.inUse[firstAbove(allocator.value.times, time) - 1];
    if (pointer.buttons || bytes === undefined) return hideTooltip();
    showTooltip(pointer, `${byteSize(bytes)} in use`, [['At', duration(time)]]);
  };
  keepDrawn(canvas, [view, theme, allocator], () => drawMemory(canvas, allocator.value, view));
}

function showHolders({peak, peakTime, holders, unexplained}) {
  const rows = holders.slice(0, 200).map(
      ([bytes, buffers, contents, owner]) => [bytes, whole(buffers), contents, owner || '(copied in)']);
  if (unexplained) rows.push([unexplained, '', '', '(before the profile began)']);
  rows.sort((a, b) => b[0] - a[0]);
  const columns = [['Size', 'number'], ['Buffers', 'number'], ['Contents', 'name'], ['Allocated by', 'name path']];
  const row = ([bytes, ...rest]) => [[byteSize(bytes), meter(Math.min(bytes / peak, 1), 'op0')], ...rest];
  fill(byId('memory-heading'), {}, `Held at the peak: ${byteSize(peak)}, at ${duration(peakTime)}`);
  fill(byId('memory-holders'), {}, plainTable(columns, rows.map(row)));
}

function drawMemory(canvas, {times, inUse, peak, peakTime}, view) {
  const drawing = beginDrawing(canvas);
  const {context, width, height, colour} = drawing;
  const yOf = (bytes) => height - bytes / (peak || 1) * (height - 20);
  drawTimeGrid(drawing, view);

  // Each column of pixels shows the most that was in use during it, so no spike is lost.
  const outline = new Path2D();
  outline.moveTo(0, height + 2);
  let next = firstAbove(times, view.value.start);
  for (let x = 0; x < width; x++) {
    const end = view.timeAt((x + 1) / width);
    let most = inUse[next - 1] ?? 0;
    for (; next < times.length && times[next] <= end; next++) most = Math.max(most, inUse[next]);
    outline.lineTo(x, yOf(most));
    outline.lineTo(x + 1, yOf(most));
  }
  outline.lineTo(width + 2, height + 2);
  context.fillStyle = context.strokeStyle = colour('op0');
  context.stroke(outline);
  context.globalAlpha = 0.35;
  context.fill(outline);
  context.globalAlpha = 1;

  context.fillStyle = colour('muted');
  for (let x = 0; x < width; x += 6) context.fillRect(x, yOf(peak), 3, 1);
  context.fillText(`peak ${byteSize(peak)}`, 4, yOf(peak) - 8);
  context.fillStyle = colour('accent');
  context.beginPath();
  context.arc((peakTime - view.value.start) / view.value.span * width, yOf(peak), 3.5, 0, 2 * Math.PI);
  context.fill();
}
