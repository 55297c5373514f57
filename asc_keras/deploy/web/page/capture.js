// Runs on the browser's audio thread, and hands the microphone's samples to the page in blocks.

const BLOCK_SAMPLES = 2048;

class Capture extends AudioWorkletProcessor {
  block = new Float32Array(BLOCK_SAMPLES);
  filled = 0;

  process([channels]) {
    for (const sample of channels[0] ?? []) {
      this.block[this.filled++] = sample;
      if (this.filled === BLOCK_SAMPLES) {
        this.port.postMessage(this.block); // This sends a copy.
        this.filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("capture", Capture);
