// `tickwire/steps`: makes an ordinary step of a Rust one that has been compiled to WebAssembly. The other side is
// `step_module.rs` in the crate `tickwire-protocol`.
import { _codec } from "./index.js";
import type { Type } from "./protocol/schema.ts";
import type { Value } from "./value.ts";

export interface StepSettings {
  /** The step's static data, such as a level. It is copied into the module once. */
  data?: unknown;
  /** Is given each entity that the step returns. Pass `predictSpawns(room)`, from `tickwire/spawns`. */
  spawn?: (kind: Value, fields: Value) => void;
  /** The module's URL or its bytes. The default is `/steps.wasm`, where the page builder puts it. */
  from?: string | URL | BufferSource;
}

enum Call {
  Describe,
  Reserve,
  Prepare,
  Run,
  PanicMessage,
}

const [Reader, writer, readType, readValue, writeValue] = _codec;

const PREFIX = "step:";
const MAX_DATA = 16 << 20;

const anything = (make: (name: string) => unknown): Value =>
  new Proxy({}, { get: (_, name: string) => make(name) });

/** A step's dependencies may import things that it never calls. */
const NO_IMPORTS = anything((module) =>
  anything((name) => () => {
    throw new Error(`a step cannot call ${name} in ${module}`);
  }),
);

async function bytesOf(from: Required<StepSettings>["from"]): Promise<BufferSource> {
  if (typeof from !== "string" && !(from instanceof URL)) return from;
  const response = await fetch(from);
  if (!response.ok) throw new Error(`There are no steps at ${from}: the server answered ${response.status}.`);
  return response.arrayBuffer();
}

/** Bounds are on what clients send, and the server's own values may be outside them. */
function unbind(type: Type): void {
  type.min = -Infinity;
  type.max = Infinity;
  for (const inner of [...type.inner, ...type.fields.map((field) => field.type)]) unbind(inner);
}

/** Loads the Rust function of this name that is marked `#[step]`, for `room.predict`. Each load has its own memory. */
export async function loadStep(
  name: string,
  { data, spawn, from = "/steps.wasm" }: StepSettings = {},
): Promise<(entity: Value, input: Value, seconds: number) => void> {
  const { exports } = (await WebAssembly.instantiate(await bytesOf(from), NO_IMPORTS)).instance;
  const serve = exports[PREFIX + name] as (call: Call, length?: number, seconds?: number) => number;
  if (!serve) {
    const names = Object.keys(exports).filter((key) => key.startsWith(PREFIX));
    const known = names.map((key) => key.slice(PREFIX.length)).join(", ");
    throw new Error(`No function called ${name} is marked #[step]. The module has ${known || "none"}.`);
  }
  const reader = new Reader();
  let failure: Error | undefined;

  function bufferAt(pointer: number): Uint8Array {
    const { buffer } = exports.memory as WebAssembly.Memory;
    const address = pointer >>> 0;
    return new Uint8Array(buffer, address + 4, new DataView(buffer).getUint32(address, true));
  }

  function ask(call: Call, bytes: Uint8Array, seconds?: number): void {
    if (failure) throw failure;
    try {
      bufferAt(serve(Call.Reserve, bytes.length)).set(bytes);
      reader.load(bufferAt(serve(call, 0, seconds)));
    } catch (trap) {
      // It is set first, since a module that has run out of stack may not answer.
      failure = new Error(`${name} stopped: ${trap}`, { cause: trap });
      try {
        const message = new TextDecoder().decode(bufferAt(serve(Call.PanicMessage)));
        if (message) failure.message = `${name} ${message}`;
      } catch {}
      throw failure;
    }
  }

  ask(Call.Describe, new Uint8Array());
  const [entityType, inputType, dataType] = [0, 1, 2].map(() => readType(reader, 0));
  [entityType, inputType].forEach(unbind);
  if (data === undefined && dataType.tag) throw new Error(`${name} takes static data: pass it as \`data\`.`);
  writer.resize(MAX_DATA);
  try {
    ask(
      Call.Prepare,
      writer.collect(() => writeValue(dataType, data, "data", false)),
    );
  } finally {
    writer.resize();
  }

  return (entity, input, seconds) => {
    const bytes = writer.collect(() => {
      writeValue(entityType, entity, "entity", false);
      writeValue(inputType, input, "input", false);
    });
    ask(Call.Run, bytes, seconds);
    Object.assign(entity, readValue(reader, entityType));
    while (spawn && reader.at < reader.end) spawn(reader.string(), readValue(reader, readType(reader, 0)));
  };
}
