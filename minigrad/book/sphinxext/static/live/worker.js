// Load Pyodide, numpy and minigrad from the site itself, then run cells with console.py.

import { endWhenTerminated, freeWithoutRecursion, multiplyInBlocks } from "./pyodide_patches.js";

let run;

async function fetchBytes(address, options) {
  const reply = await fetch(address, options);
  if (!reply.ok) throw new Error(`${address}: ${reply.status}`);
  return reply.arrayBuffer();
}

async function start({ manifest, address }) {
  const folder = new URL(manifest.pyodide, address).href;
  const wheels = Promise.all([
    fetchBytes(folder + manifest.numpy),
    fetchBytes(new URL(manifest.minigrad, address), { cache: "no-cache" }), // it changes under one name
  ]);
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all([
    import(`${folder}pyodide.js`),
    import(`${folder}pyodide.asm.js`),
  ]);
  const pyodide = await new Promise((resolve, reject) => {
    // Some hosts give .wasm files the wrong type, and Pyodide would then wait for ever.
    const instantiate = WebAssembly.instantiateStreaming;
    WebAssembly.instantiateStreaming = async (source, imports) => {
      try {
        const typed = new Response((await source).body, { headers: { "Content-Type": "application/wasm" } });
        return await instantiate(typed, imports);
      } catch (error) {
        reject(error);
        throw error;
      }
    };
    wheels.catch(reject);
    loadPyodide({ indexURL: folder, packageBaseUrl: folder, createPyodideModule }).then(resolve, reject);
  });
  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
  for (const wheel of await wheels) pyodide.unpackArchive(wheel, "zip", { extractDir });
  endWhenTerminated(pyodide);
  freeWithoutRecursion(pyodide);
  multiplyInBlocks(pyodide);
  const { Console } = pyodide.pyimport("minigrad.book.live.console");
  const console = Console((kind, text) => postMessage({ kind, text }));
  run = (cell) => console.run(JSON.stringify(cell));
}

onmessage = async ({ data }) => {
  try {
    await (data.cell ? run(data.cell) : start(data));
    postMessage({ kind: "idle" });
  } catch (error) {
    postMessage({ kind: "fault", text: String(error?.message ?? error) });
  }
};
