// A panel for each race: a bar to the median, and a dot for every run. Each panel has its own scale.
import { median } from './stats.js';

const [WIDTH, LEFT, RIGHT, ROW] = [720, 100, 90, 26];

function panel([title, seconds], top) {
  const longest = Math.max(...Object.values(seconds).flat());
  const x = (value) => (LEFT + (value / longest) * (WIDTH - LEFT - RIGHT)).toFixed(1);
  const rows = Object.entries(seconds).map(([name, values], index) => {
    const y = top + (index + 1) * ROW;
    const fill = name === 'joingate' ? '#4fb286' : '#c3c9d2';
    return [
      `<text x="16" y="${y + 5}">${name}</text>`,
      `<path d="M${LEFT} ${y}H${x(median(values))}" stroke="${fill}" stroke-width="18"/>`,
      ...values.map((value) => `<circle cx="${x(value)}" cy="${y}" r="2.5" opacity=".55"/>`),
      `<text x="${WIDTH - 16}" y="${y + 5}" text-anchor="end">${median(values).toFixed(2)} s</text>`,
    ].join('');
  });
  return [`<text x="16" y="${top + 4}" font-weight="bold">${title}</text>`, ...rows];
}

export function drawChart(races) {
  let top = ROW;
  const parts = races.flatMap((race) => {
    const drawn = panel(race, top);
    top += (drawn.length + 0.6) * ROW;
    return drawn;
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${Math.round(top - ROW / 2)}" font-family="sans-serif" font-size="14" fill="#171b22">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...parts,
    '</svg>\n',
  ].join('\n');
}
