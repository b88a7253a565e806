// Numbers print as package units prints them.

function number(value) {
  const digits = Math.abs(value) >= 99.95 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString('en-US', digits);
}

function bytes(value) {
  const names = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
  for (; value >= 1023.5 && names.length > 1; names.shift()) value /= 1024;
  return number(value) + ' ' + names[0];
}

function seconds(value) {
  if (value === 0) return '0 s';
  if (value < 0.9995e-3) return number(value * 1e6) + ' µs';
  if (value < 0.9995) return number(value * 1e3) + ' ms';
  if (value < 180) return number(value) + ' s';
  if (value < 7200) return number(value / 60) + ' min';
  return value < 172800 ? number(value / 3600) + ' h' : number(value / 86400) + ' days';
}

function share(value) {
  const scaled = 100 * value;
  if (scaled > 0 && scaled < 0.01) return '<0.01%';
  return number(Number(scaled.toFixed(scaled < 1 ? 2 : scaled < 10 ? 1 : 0))) + '%';
}

const formats = { count: number, bytes, seconds, share, rate: (value) => bytes(value) + '/s' };

// clock prints a time as --since takes it, to the precision of step.
function clock(time, step) {
  const decimals = clamp(Math.ceil(-Math.log10(step) - 1e-9), 0, 6);
  const rounded = Number(time.toFixed(decimals));
  if (rounded === 0) return '0s';
  if (rounded < 1) return Number((rounded * 1e3).toFixed(3)) + 'ms';
  const hours = Math.floor(rounded / 3600);
  const minutes = Math.floor(rounded / 60) % 60;
  const rest = Number((rounded % 60).toFixed(decimals));
  return (hours ? hours + 'h' : '') + (minutes || (hours && rest) ? minutes + 'm' : '') + (rest ? rest + 's' : '');
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find((digit) => digit * power >= value * (1 - 1e-9));
}

function roundTime(value) {
  if (value <= 10) return roundUp(value);
  return [15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200].find((step) => step >= value) ?? 86400 * roundUp(value / 86400);
}

function roundSize(value) {
  const scale = 1024 ** Math.floor(Math.max(0, Math.log2(value)) / 10);
  const step = roundUp(value / scale);
  return scale * (step === 1000 ? 1024 : step);
}

function multiples(step, from, to) {
  const first = Math.ceil(from / step - 1e-9);
  return Array.from({ length: Math.floor(to / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step);
}

