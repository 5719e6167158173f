import { writer } from "./bytes.ts";
import type { Mirror } from "./entity.ts";
import { TickwireError } from "./error.ts";
import { Flag } from "./schema.ts";
import type { Host } from "./transport.ts";
import { encode, type Value, writeValue } from "./value.ts";

/** Holds this client's values for owner-writes fields, and sends each entity's at most once a tick. */
export class Authority {
  tickMs = 1;
  /** Entities that have been written to, and whether the server has yet to be told. */
  #written = new Map<Mirror, boolean>();
  #sentAt = -Infinity;
  #scheduled = false;

  constructor(
    readonly host: Host,
    readonly send: (mirror: Mirror, values: Uint8Array) => void,
  ) {}

  write(mirror: Mirror, values: Value): void {
    const checked = Object.entries(values).map(([name, value]) => {
      const path = `${mirror.kind}.${name}`;
      const field = mirror.layout.fields.find((field) => field.name === name);
      if (!field || !(field.flags & Flag.OwnerWrites)) {
        throw new TickwireError("bad_value", `${path} is not an owner_writes field.`);
      }
      encode(field.type, value, path, true);
      return { field, value };
    });
    for (const { field, value } of checked) mirror.show(field, value, true);
    this.#written.set(mirror, true);
    this.#schedule();
  }

  /** Sends everything again, since the last writes may have been lost with a connection. */
  resend(): void {
    for (const mirror of this.#written.keys()) this.#written.set(mirror, true);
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
    for (const [mirror, unsent] of this.#written) {
      if (!mirror.alive || !mirror.mine) {
        this.#written.delete(mirror);
      } else if (unsent) {
        this.#written.set(mirror, false);
        this.#sentAt = this.host.now();
        this.send(
          mirror,
          writer.collect(() => writeOwned(mirror)),
        );
      }
    }
  }
}

function writeOwned({ layout, entity }: Mirror): void {
  for (const { name, flags, type } of layout.fields) {
    if (flags & Flag.OwnerWrites) writeValue(type, entity[name], name, true);
  }
}
