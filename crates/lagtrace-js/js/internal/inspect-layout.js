'use strict';
// Where `inspect` breaks lines: on one line, one entry a line, or a long list in columns.

// eslint-disable-next-line no-control-regex
const ESCAPE_SEQUENCE = /\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]/g;

/** @param {string} text */
const stripEscapes = (text) => text.replace(ESCAPE_SEQUENCE, '');

/**
 * The terminal cells that a text takes.
 * @param {string} text
 */
function displayWidth(text) {
  if (/^[ -~]*$/.test(text)) return text.length;
  const visible = stripEscapes(text).replace(/[\p{Cc}\p{Cf}\p{Mn}\p{Me}]/gu, '');
  const wide = /[\p{Emoji_Presentation}\p{Ideographic}\u1100-\u115f\u3000-\u33ff\uac00-\ud7a3\uff01-\uff60]/gu;
  return [...visible.replace(wide, '..')].length;
}

/**
 * Packs short entries into aligned rows, or returns `undefined` if they are better left one to a line.
 * @param {string[]} cells
 * @param {{ indent: number, breakLength: number, compact: number, alignRight: boolean, total: number }} shape
 */
function inColumns(cells, { indent, breakLength, compact, alignRight, total }) {
  const separator = ', '.length;
  const widths = cells.map(displayWidth);
  const slot = widths.reduce((widest, width) => Math.max(widest, width), 0) + separator;
  const inked = widths.reduce((sum, width) => sum + width + separator, 0);
  const isEven = inked / slot > 5 || slot <= 8;
  if (!isEven || slot * 3 + indent >= breakLength) return undefined;

  // Aim for a square block, given that a character is about 2.5 times as high as it is wide.
  const perceivedSlot = Math.max(slot - 3 - Math.sqrt(Math.max(slot - inked / total, 0)), 1);
  const square = Math.round(Math.sqrt(2.5 * perceivedSlot * cells.length) / perceivedSlot);
  const columns = Math.min(square, Math.floor((breakLength - indent) / slot), compact * 4, 15);
  if (columns <= 1) return undefined;

  const columnWidths = new Array(columns).fill(0);
  widths.forEach((width, i) => (columnWidths[i % columns] = Math.max(columnWidths[i % columns], width)));
  const rows = [];
  for (let start = 0; start < cells.length; start += columns) {
    const row = cells.slice(start, start + columns).map((cell, column, { length }) => {
      const padding = ' '.repeat(columnWidths[column] - widths[start + column]);
      if (column === length - 1) return alignRight ? padding + cell : cell;
      return alignRight ? `${padding}${cell}, ` : `${cell}, ${padding}`;
    });
    rows.push(row.join(''));
  }
  return rows;
}

/**
 * @typedef {object} Block
 * @property {string} base what stands for the value itself, such as `[Function: f]`
 * @property {string} open
 * @property {string} close
 * @property {string[]} entries
 * @property {number} indent
 * @property {number} height the levels of nesting below this value
 * @property {{ alignRight: boolean, truncated: boolean }} [list] set for arrays
 */

/**
 * @param {Block} block
 * @param {{ breakLength: number, compact: number | boolean, colors: boolean }} options
 */
function layOut({ base, open, close, entries, indent, height, list }, { breakLength, compact, colors }) {
  const head = base === '' ? open : `${base} ${open}`;
  let lines;
  if (list && typeof compact === 'number' && compact > 0 && entries.length > 6) {
    const cells = list.truncated ? entries.slice(0, -1) : entries;
    const shape = { indent, breakLength, compact, alignRight: list.alignRight, total: entries.length };
    lines = inColumns(cells, shape)?.concat(entries.slice(cells.length));
  }
  if (lines === undefined && (compact === true || height < Number(compact))) {
    const line = entries.join(', ');
    const width = (colors ? stripEscapes(line) : line).length + 2;
    const fits = indent + base.length + open.length + width + 10 <= breakLength;
    if (fits && !line.includes('\n') && !base.includes('\n')) return `${head} ${line} ${close}`;
  }
  const newline = `\n${' '.repeat(indent)}`;
  return `${head}${newline}  ${(lines ?? entries).join(`,${newline}  `)}${newline}${close}`;
}

module.exports = { displayWidth, layOut, stripEscapes };
