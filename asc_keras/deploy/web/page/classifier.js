// Runs model.tflite with LiteRT.js, and answers by the rules of `asc-keras predict --known-only`.

const WASM_FOLDER = "node_modules/@litertjs/core/wasm/";

/**
 * Load the model, and return `{ settings, classify }`. The settings are those in model.json.
 *
 * `await classify(samples)` takes a Float32Array at the model's rate, no longer than the model's input. It returns
 * `{ label, reason, probabilities, familiarity }`. The label is null if the reason is "silent" or "unfamiliar", and
 * the probabilities are in the order of `settings.labels`.
 */
export async function loadClassifier() {
  const settings = await (await fetchFile("model.json")).json();
  const content = new Uint8Array(await (await fetchFile("model.tflite")).arrayBuffer());
  const litert = await import("@litertjs/core").catch(() => {
    throw new Error("LiteRT.js is missing. Run “npm install” in the page's folder, and serve node_modules with it.");
  });
  await litert.loadLiteRt(WASM_FOLDER);
  const model = await litert.loadAndCompile(content, { accelerator: "wasm" });

  async function classify(samples) {
    const input = new litert.Tensor(looped(samples, settings.samples), [1, settings.samples]);
    const outputs = await model.run([input]);
    const [probabilities, familiarities] = outputs.map((output) => Array.from(output.toTypedArray()));
    for (const tensor of [input, ...outputs]) tensor.delete(); // Their memory is not collected.

    const familiarity = familiarities?.[0] ?? null;
    const reason = reasonForNoLabel(samples, familiarity, settings);
    const label = reason ? null : settings.labels[probabilities.indexOf(Math.max(...probabilities))];
    return { label, reason, probabilities, familiarity };
  }

  return { settings, classify };
}

async function fetchFile(name) {
  const response = await fetch(name, { cache: "no-cache" }); // A new export must not meet half of an old one.
  if (!response.ok) throw new Error(`${name} is missing. Serve the whole folder that the export wrote.`);
  return response;
}

function looped(samples, length) {
  const whole = new Float32Array(length);
  for (let start = 0; start < length; start += samples.length) {
    whole.set(samples.subarray(0, length - start), start);
  }
  return whole;
}

function reasonForNoLabel(samples, familiarity, { silentRange, familiarityThreshold }) {
  const lowest = samples.reduce((a, b) => Math.min(a, b));
  const highest = samples.reduce((a, b) => Math.max(a, b));
  if (highest - lowest <= silentRange) return "silent";
  if (familiarityThreshold !== null && familiarity < familiarityThreshold) return "unfamiliar";
  return null;
}
