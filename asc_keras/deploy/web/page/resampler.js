// Changes the sample rate with a windowed sinc. Browsers can resample too, but each in its own way, and some not for
// a microphone. This filter has the pass band and the stop band of the one through which the training clips went.

const PASS_BAND = 0.913; // As a share of the highest frequency that both rates can hold. The stop band begins at 1.
const REJECTION_DB = 120;
const KAISER_BETA = 0.1102 * (REJECTION_DB - 8.7);

export class Resampler {
  #fromHz;
  #toHz;
  #cutoff; // In cycles for each input sample.
  #reach; // How many input samples on each side of an output sample it depends on.
  #filters = new Map();
  #pending;
  #phase = 0; // How far the next output lies after an input sample, in steps of 1 / toHz of a sample.

  constructor(fromHz, toHz) {
    this.#fromHz = fromHz;
    this.#toHz = toHz;
    const highest = Math.min(fromHz, toHz) / 2 / fromHz;
    const transition = (1 - PASS_BAND) * highest;
    this.#cutoff = highest - transition / 2;
    this.#reach = Math.ceil((REJECTION_DB - 8) / (2.285 * 2 * Math.PI * transition) / 2); // Kaiser's estimate.
    this.#pending = new Float32Array(this.#reach - 1);
  }

  /** Take the next samples, and return those at the new rate that are now known. Both are Float32Arrays. */
  resample(block) {
    if (this.#fromHz === this.#toHz) return block;
    const input = new Float32Array(this.#pending.length + block.length);
    input.set(this.#pending);
    input.set(block, this.#pending.length);

    const output = [];
    let start = 0;
    while (start + 2 * this.#reach <= input.length) {
      const filter = this.#filterAt(this.#phase);
      let sum = 0;
      for (let tap = 0; tap < filter.length; tap++) sum += filter[tap] * input[start + tap];
      output.push(sum);
      this.#phase += this.#fromHz;
      start += Math.floor(this.#phase / this.#toHz);
      this.#phase %= this.#toHz;
    }
    this.#pending = input.subarray(start);
    return Float32Array.from(output);
  }

  #filterAt(phase) {
    if (!this.#filters.has(phase)) {
      const centre = this.#reach - 1 + phase / this.#toHz;
      const taps = Float32Array.from({ length: 2 * this.#reach }, (_, tap) => this.#weight(tap - centre));
      this.#filters.set(phase, taps);
    }
    return this.#filters.get(phase);
  }

  #weight(distance) {
    const angle = 2 * Math.PI * this.#cutoff * distance;
    const sinc = angle === 0 ? 1 : Math.sin(angle) / angle;
    const taper = bessel(KAISER_BETA * Math.sqrt(1 - (distance / this.#reach) ** 2)) / bessel(KAISER_BETA);
    return 2 * this.#cutoff * sinc * taper;
  }
}

/** Return the modified Bessel function of order zero, from its power series. */
function bessel(x) {
  let sum = 1;
  let term = 1;
  for (let k = 1; term > 1e-12 * sum; k++) {
    term *= (x / (2 * k)) ** 2;
    sum += term;
  }
  return sum;
}
