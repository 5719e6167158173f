import type { NetState } from "./entity.ts";
import { TickwireError } from "./error.ts";
import { writer } from "./protocol/bytes.ts";
import { encode, writeValue } from "./protocol/codec.ts";
import { Flag, MISFIT, Tag, type Type } from "./protocol/schema.ts";
import type { Host } from "./transport.ts";
import type { Value } from "./value.ts";

/** Holds this client's values for owner-writes fields, and sends each entity's at most once a tick. */
export class Writes {
  tickMs = 1;
  /** Entities that have been written to, and whether the server has yet to be told. */
  #written = new Map<NetState, boolean>();
  #sentAt = -Infinity;
  #scheduled = false;

  constructor(
    readonly host: Host,
    readonly send: (net: NetState, values: Uint8Array) => void,
  ) {}

  write(net: NetState, values: Value): void {
    const checked = Object.entries(values).map(([name, given]) => {
      const path = `${net.kind}.${name}`;
      const field = net.layout.fields.find((field) => field.name === name);
      if (!field || !(field.flags & Flag.OwnerWrites)) {
        throw new TickwireError("bad_value", `${path} is not an owner_writes field.`);
      }
      const value = fillIn(field.type, given, net.entity[name]);
      encode(field.type, value, path, true);
      return { field, value };
    });
    for (const { field, value } of checked) net.show(field, value, true);
    this.#written.set(net, true);
    this.#schedule();
  }

  /** Sends everything again, since the last writes may have been lost with a connection. */
  resend(): void {
    for (const net of this.#written.keys()) this.#written.set(net, true);
    if (this.#written.size) this.#schedule();
  }

  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    const wait = this.#sentAt + this.tickMs - this.host.now();
    if (wait > 0) this.host.after(wait, () => this.flush());
    else queueMicrotask(() => this.flush());
  }

  flush(): void {
    this.#scheduled = false;
    for (const [net, unsent] of this.#written) {
      if (!net.alive || !net.mine) {
        this.#written.delete(net);
      } else if (unsent) {
        this.#written.set(net, false);
        this.#sentAt = this.host.now();
        this.send(
          net,
          writer.collect(() => writeOwned(net)),
        );
      }
    }
  }
}

function writeOwned({ layout, entity }: NetState): void {
  for (const { name, flags, type } of layout.fields) {
    if (flags & Flag.OwnerWrites) writeValue(type, entity[name], name, true);
  }
}

/** Gives a value the fields that it leaves out from the one that it replaces, since an old page cannot name a new server's. */
function fillIn({ tag, inner, fields }: Type, value: Value, old: Value): Value {
  if (typeof value !== "object" || !value || !old) return value;
  if (tag === Tag.Option) return fillIn(inner[0], value, old);
  // An entry stands for the one whose place it has, unless that one has only moved.
  if (tag === Tag.List)
    return [...value].map((entry, i, all) =>
      all.includes(old[i]) ? entry : fillIn(inner[0], entry, old[i]),
    );
  if (tag === Tag.Map)
    return new Map([...value].map(([key, entry]) => [key, fillIn(inner[1], entry, old.get(key))]));
  if (tag === Tag.Enum && value.type === old.type)
    fields = inner.find(({ name }) => name === old.type)?.fields ?? [];
  else if (tag !== Tag.Struct) return value;
  const whole = { ...value };
  for (const { name, type } of fields) {
    // A misfit is left out, so that the page's own value for it is refused.
    if (!name.endsWith(MISFIT))
      whole[name] = value[name] === undefined ? old[name] : fillIn(type, value[name], old[name]);
  }
  return whole;
}
