// Numbers and names for people to read. Times are in picoseconds.

/** Three significant digits, or all those before the point. */
function figure(value) {
  return value < 99.95 ? value.toFixed(value < 9.995 ? 2 : 1) : whole(value);
}

const WHOLE = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});
const whole = (value) => WHOLE.format(value);
const counted = (value, noun) => `${whole(value)} ${noun}${value === 1 ? '' : 's'}`;
const percent = (fraction) => `${(100 * fraction || 0).toFixed(1)}%`;

const TIME_UNITS = [['s', 1e12], ['ms', 1e9], ['µs', 1e6], ['ns', 1e3]];
const timeUnit = (time) => TIME_UNITS.find(([, size]) => time >= 0.9995 * size) ?? TIME_UNITS[3];

function duration(time) {
  const [unit, size] = timeUnit(time);
  return time ? `${figure(time / size)} ${unit}` : '0 s';
}

function byteSize(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return power ? `${figure(bytes / 1024 ** power)} ${'KMGT'[power - 1]}iB` : `${whole(bytes)} B`;
}

/** Spells out controls and changes of direction, which would hide or reorder what is near them. */
function printable(text) {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, '0')}`;
  });
}

const baseName = (source) => source.slice(source.lastIndexOf('/') + 1);
const deviceName = (plane) => plane.replace(/^\/(host|device):/, '');
