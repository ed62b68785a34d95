// Patches to the pinned Pyodide: one for Stop, and two for training, which replace C functions.

// In WebAssembly, a pointer to a function is a slot in a table. Returns what was there.
function replace(python, slot, wrapper, signature) {
  const original = python.wasmTable.get(slot);
  python.wasmTable.set(slot, python.wasmTable.get(python.addFunction(wrapper, signature)));
  return original;
}

// WebKit can end a worker only while it runs JavaScript, so that after Stop an endless loop would
// go on unseen. Given somewhere to look for interrupts, Python calls JavaScript every few steps.
export function endWhenTerminated(pyodide) {
  const isWebKit = /AppleWebKit/.test(navigator.userAgent) && !/Chrome\//.test(navigator.userAgent);
  if (isWebKit) pyodide.setInterruptBuffer(new Int32Array(1));
}

// Freeing a node frees its inputs, and so on down a graph. Python puts that off when its stack runs
// low, but it cannot see the browser's, which a chain of some 700 nodes overflows. So wrap the
// function that frees the instances of every class, and put deep ones off until the way back.
export function freeWithoutRecursion(pyodide) {
  const python = pyodide._module;
  const anyClass = pyodide.runPython("id(__import__('collections').UserList)");
  const slot = python._PyType_GetSlot(anyClass, 52); // Py_tp_dealloc
  const free = replace(python, slot, wrapper, "vi");
  const waiting = [];
  let depth = 0;

  function wrapper(object) {
    if (depth > 50 && python._PyObject_IS_GC(object)) {
      python._PyObject_GC_UnTrack(object); // the collector must not find it meanwhile
      waiting.push(object);
      return;
    }
    depth++;
    free(object);
    while (depth === 1 && waiting.length) free(waiting.pop());
    depth--;
  }
}

// The patch below finds a field by its offset, which another build may have moved. Name a new one
// here only after you have read PyUFuncObject in its wheel's ufuncobject.h. Any other is just slower.
const CHECKED = "Pyodide 314.0.8, numpy 2.6.0 at 58ae584403051dcd2056843dab10787c4647df74";

// This numpy has no BLAS, and multiplies matrices with three plain loops. Much of training is that.
export function multiplyInBlocks(pyodide) {
  const numpy = pyodide.runPython("'{0.version} at {0.git_revision}'.format(__import__('numpy').version)");
  if (`Pyodide ${pyodide.version}, numpy ${numpy}` !== CHECKED) return;
  const python = pyodide._module;
  const words = (address, count) => python.HEAP32.slice(address >>> 2, (address >>> 2) + count);
  const matmul = (text) => pyodide.runPython(text.replace("matmul", "__import__('numpy').matmul"));
  const [loops] = words(matmul("id(matmul)") + 24, 1); // PyUFuncObject.functions

  for (const [types, heap, size] of [["ff->f", "HEAPF32", 4], ["dd->d", "HEAPF64", 8]]) {
    const [slot] = words(loops + 4 * matmul(`matmul.types.index("${types}")`), 1);
    const plain = replace(python, slot, loop, "viiii");

    function loop(pointers, sizes, steps, data) {
      const [count, m, k, n] = words(sizes, 4);
      if (Math.min(m, k, n) < 4 || count * m * k * n < 4096) return plain(pointers, sizes, steps, data);
      const starts = Array.from(words(pointers, 3), (pointer) => (pointer >>> 0) / size);
      const strides = words(steps, 9).map((step) => step / size);
      if (scratch.length < k * (n + 8)) scratch = new Float64Array(k * (n + 8));
      const [left, right] = [scratch.subarray(0, 4 * k), scratch.subarray(4 * k)];
      for (let each = 0; each < count; each++) {
        const [a, b, c] = starts.map((start, i) => start + each * strides[i]);
        multiply(python[heap], a, b, c, m, k, n, strides, left, right);
      }
    }
  }
}

const block = new Float64Array(16);
let scratch = new Float64Array(0);

// [m, k] at a, times [k, n] at b, into c: four rows by four columns at a time.
function multiply(heap, a, b, c, m, k, n, strides, left, right) {
  const [, , , aRow, aColumn, bRow, bColumn, cRow, cColumn] = strides;
  for (let j = 0; j < n; j += 4) pack(heap, b + j * bColumn, bColumn, bRow, n - j, k, right, j * k);
  for (let i = 0; i < m; i += 4) {
    pack(heap, a + i * aRow, aRow, aColumn, m - i, k, left, 0);
    for (let j = 0; j < n; j += 4) {
      fillBlock(left, right, j * k);
      for (let p = 0; p < 4 && i + p < m; p++) {
        for (let q = 0; q < 4 && j + q < n; q++) heap[c + (i + p) * cRow + (j + q) * cColumn] = block[4 * p + q];
      }
    }
  }
}

// Interleave up to four rows or columns, so that fillBlock reads straight through memory.
function pack(heap, start, across, along, lines, length, into, offset) {
  for (let line = 0; line < 4 && line < lines; line++) {
    for (let i = 0; i < length; i++) into[offset + 4 * i + line] = heap[start + line * across + i * along];
  }
}

// Each number that is read is used four times, and the sums stay in registers.
function fillBlock(left, right, offset) {
  let s00 = 0, s01 = 0, s02 = 0, s03 = 0, s10 = 0, s11 = 0, s12 = 0, s13 = 0;
  let s20 = 0, s21 = 0, s22 = 0, s23 = 0, s30 = 0, s31 = 0, s32 = 0, s33 = 0;
  for (let i = 0, j = offset, end = left.length; i < end; i += 4, j += 4) {
    const b0 = right[j], b1 = right[j + 1], b2 = right[j + 2], b3 = right[j + 3];
    const a0 = left[i], a1 = left[i + 1], a2 = left[i + 2], a3 = left[i + 3];
    s00 += a0 * b0; s01 += a0 * b1; s02 += a0 * b2; s03 += a0 * b3;
    s10 += a1 * b0; s11 += a1 * b1; s12 += a1 * b2; s13 += a1 * b3;
    s20 += a2 * b0; s21 += a2 * b1; s22 += a2 * b2; s23 += a2 * b3;
    s30 += a3 * b0; s31 += a3 * b1; s32 += a3 * b2; s33 += a3 * b3;
  }
  block[0] = s00; block[1] = s01; block[2] = s02; block[3] = s03;
  block[4] = s10; block[5] = s11; block[6] = s12; block[7] = s13;
  block[8] = s20; block[9] = s21; block[10] = s22; block[11] = s23;
  block[12] = s30; block[13] = s31; block[14] = s32; block[15] = s33;
}
