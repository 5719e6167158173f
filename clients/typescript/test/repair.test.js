// The browser's copy of the repair layer, held to what the Rust one did.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fromHex, readCorpus } from "./corpus.js";
import { importInternals } from "./internals.js";

const { Repair } = await importInternals(["platform/repair/repair"]);
const steps = readCorpus("repair.json");
const toHex = (bytes) => Buffer.from(bytes).toString("hex");

/** What the end makes of a step's cause, in the form of the step. */
function run(repair, { at, send, session, stream, datagram }) {
  const made = { at, toStream: [], toDatagrams: [] };
  if (send !== undefined) repair.send(fromHex(send), at);
  if (session !== undefined) repair.setSession(session, at);
  if (stream !== undefined) made.messages = repair.receiveStream(fromHex(stream), at).map(toHex);
  if (datagram !== undefined) made.messages = repair.receiveDatagram(fromHex(datagram), at).map(toHex);
  const [toStream, toDatagrams] = [made.toStream, made.toDatagrams].map((sent) => (bytes) => {
    assert.ok(sent.push(toHex(bytes)) < 1000, "it never stops sending");
  });
  repair.flush(at, toStream, toDatagrams);
  const deadline = repair.deadline < Infinity ? Math.ceil(repair.deadline) : null;
  return { ...made, usesDatagrams: repair.usesDatagrams, loss: repair.loss * 256, deadline };
}

test("the repair layer sends and delivers the corpus's bytes", () => {
  const repair = new Repair();
  for (const [index, step] of steps.entries()) {
    const { send, session, stream, datagram, ...expected } = step;
    assert.deepEqual(run(repair, step), expected, `step ${index}`);
  }
});

test("a damaged datagram never throws, or keeps the layer from resting", () => {
  let seed = 1;
  const random = (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  for (let round = 0; round < 5; round++) {
    const repair = new Repair();
    for (const step of steps.filter(({ stream }) => !stream)) {
      const bytes = fromHex(step.datagram ?? "");
      bytes[random(8)] = random(256);
      const datagram = toHex(bytes.subarray(0, random(3) ? bytes.length : random(bytes.length + 1)));
      const { deadline } = run(repair, { ...step, datagram });
      assert.ok(deadline === null || deadline > step.at);
    }
  }
});
