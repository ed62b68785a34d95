// Write and read a zip file of texts, uncompressed. A browser has no call for either.
"use strict";

const liveArchive = {
  // Each of `files` is a name and a text.
  write(files) {
    const [body, directory] = [[], []];
    const size = (parts) => new Blob(parts).size;
    const now = new Date();
    const time = (now.getHours() << 11) | (now.getMinutes() << 5);
    const date = ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate();
    const short = (...values) => new Uint16Array(values);
    const long = (...values) => new Uint32Array(values);
    for (const file of files) {
      const [name, data] = file.map((text) => new TextEncoder().encode(text));
      const facts = [short(20, 0x800, 0, time, date), long(this.crc32(data), data.length, data.length), short(name.length, 0)];
      directory.push(long(0x02014b50), short(20), ...facts, short(0, 0, 0), long(0, size(body)), name);
      body.push(long(0x04034b50), ...facts, name, data);
    }
    const end = [long(0x06054b50), short(0, 0, files.length, files.length), long(size(directory), size(body)), short(0)];
    return new Blob([...body, ...directory, ...end], { type: "application/zip" });
  },

  // Gives what `write` was given, or null for a file that it did not write.
  read(buffer) {
    const view = new DataView(buffer);
    const files = [];
    for (let at = 0; at + 30 <= view.byteLength && view.getUint32(at, true) === 0x04034b50; ) {
      const name = at + 30;
      const start = name + view.getUint16(at + 26, true);
      const end = start + view.getUint32(at + 18, true);
      const parts = [buffer.slice(name, start), buffer.slice(start, end)].map((part) => new Uint8Array(part));
      if (this.crc32(parts[1]) !== view.getUint32(at + 14, true) || view.getUint16(at + 8, true)) return null;
      files.push(parts.map((part) => new TextDecoder().decode(part)));
      at = end;
    }
    return files.length ? files : null;
  },

  crc32(bytes) {
    let crc = ~0;
    for (const byte of bytes) {
      crc ^= byte;
      for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc >>> 0;
  },
};
