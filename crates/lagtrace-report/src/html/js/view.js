// The stretch of time that the timeline shows.
'use strict';

const MIN_SPAN = 1000;

class View {
  /**
   * @param {number} start
   * @param {number} end
   * @param {() => void} onChange
   */
  constructor(start, end, onChange) {
    const span = Math.max(MIN_SPAN, end - start);
    this.start = start;
    // A little beyond the end, so that the last callback can be seen and clicked.
    this.end = start + span * 1.015;
    this.from = this.start;
    this.to = this.end;
    /** In pixels. */
    this.width = 1;
    this.onChange = onChange;
  }

  get span() {
    return this.to - this.from;
  }

  /** @param {number} time */
  x(time) {
    return ((time - this.from) / this.span) * this.width;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + (x / this.width) * this.span;
  }

  /**
   * Shows this stretch, or the nearest to it that lies within the trace.
   * @param {number} from
   * @param {number} to
   */
  show(from, to) {
    this.set(from, to);
    this.onChange();
  }

  /** @type {(from: number, to: number) => void} */
  set(from, to) {
    const span = Math.min(this.end - this.start, Math.max(MIN_SPAN, to - from));
    this.from = Math.max(this.start, Math.min((from + to - span) / 2, this.end - span));
    this.to = this.from + span;
  }

  showAll() {
    this.show(this.start, this.end);
  }

  /**
   * Shows a stretch with some room on both sides.
   * @param {number} from
   * @param {number} to
   */
  frame(from, to) {
    this.show(...withMargins(from, to));
  }

  /**
   * @param {number} factor Above 1 shows more.
   * @param {number} [x] The pixel that stays where it is.
   */
  zoom(factor, x = this.width / 2) {
    const [pivot, scale] = [this.timeAt(x), Math.max(factor, MIN_SPAN / this.span)];
    this.show(pivot - (pivot - this.from) * scale, pivot + (this.to - pivot) * scale);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.timeAt(pixels), this.timeAt(this.width + pixels));
  }
}

/** @type {(from: number, to: number) => [number, number]} */
const withMargins = (from, to) => [from - (to - from) / 3, to + (to - from) / 3];

module.exports = { View, withMargins };
