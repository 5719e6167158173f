import { malformed, TickwireError } from "./error.ts";
import type { Pages } from "./pages.ts";
import type { Part } from "./part.ts";
import { BitReader } from "./protocol/bits.ts";
import type { Reader } from "./protocol/bytes.ts";
import { readValue } from "./protocol/codec.ts";
import type { Schema } from "./protocol/schema.ts";
import type { Scene } from "./scenes.ts";
import type { Value } from "./value.ts";

// A frame is the ticks since the last one, the motion of each page as bits, and then records to its end.

enum Record {
  Patch,
  State,
  Enter,
  Leave,
  Destroy,
  Watch,
  Unwatch,
  Reset,
  Complete,
  Scene,
  Call,
  Reply,
  Applied,
  Input,
  Pong,
  Extended,
}

/** The argument of an extended record. All but a prompt have a length, and unknown ones are passed over. */
enum Extended {
  Prompt,
  Profile,
  Spawn,
}

/** A call on an entity (0 for none), the answer to a command, or the player's profile. */
export type Message =
  | { entity: number; call: Value }
  | { command: number; error?: TickwireError; reply?: Value }
  | { profile: Value };

/** Which entity an input spawned: how many of its kind that input had spawned before, and the room's ticks since. */
export type SpawnRecord = [input: number, ordinal: number, entity: number, age: number];

const bits = new BitReader();

/** Applies one frame to the pages, and holds what else it said. A number is -1 if it said nothing. */
export class Frame {
  readonly messages: Message[] = [];
  readonly spawned: SpawnRecord[] = [];
  scene: Scene | undefined;
  /** Whether it had a record about entities. */
  changed = false;
  complete = false;
  prompt = false;
  applied = -1;
  input = -1;
  pong = -1;
  /** How many milliseconds the server held the ping. */
  held = 0;

  /** If this throws, the pages hold half a frame and must be cleared. */
  read(reader: Reader, pages: Pages, schema: Schema): void {
    pages.tick += reader.uint() || malformed("a frame for no tick");
    if (pages.tick >= 2 ** 47) malformed("too large a tick");
    pages.motion = false;
    bits.start(reader);
    for (const page of pages.slotsById.values()) if (bits.bit()) readMotion(pages, page);
    bits.finish(reader);
    while (reader.at < reader.end) this.#readRecord(reader, pages, schema);
  }

  #readRecord(reader: Reader, pages: Pages, schema: Schema): void {
    const head = reader.uint();
    const tag: Record = head % 16;
    const argument = (head - tag) / 16;
    const { end } = reader;
    this.changed ||= tag < Record.Call;
    switch (tag) {
      case Record.Patch: {
        const part = pages.part(argument);
        narrow(reader, reader.uint());
        if (part.written !== pages.tick) pages.readPatch(reader, part);
        break;
      }
      case Record.State:
        pages.readState(reader, argument);
        return;
      case Record.Enter:
        pages.enter(pageAt(pages, argument), pages.part(reader.uint()));
        return;
      case Record.Leave:
      case Record.Destroy: {
        const page = pageAt(pages, argument);
        const slot = reader.uint();
        const part = page[slot] ?? malformed("an unknown slot");
        page[slot] = page[page.length - 1];
        page.pop();
        part.destroyed ||= tag === Record.Destroy;
        pages.vacate(part);
        return;
      }
      case Record.Watch: {
        const page: Part[] = [];
        if (pages.slotsById.has(argument)) malformed("a page twice");
        pages.slotsById.set(argument, page);
        for (let left = reader.count(), key = 0; left > 0; left--) {
          key += reader.int();
          pages.enter(page, pages.readState(reader, key));
        }
        return;
      }
      case Record.Unwatch:
        for (const part of pageAt(pages, argument)) pages.vacate(part);
        pages.slotsById.delete(argument);
        return;
      case Record.Scene:
      case Record.Reset:
        if (tag === Record.Scene) this.scene = { number: argument, name: reader.string() };
        this.complete = false;
        pages.reset();
        return;
      case Record.Complete:
        this.complete = true;
        pages.complete();
        return;
      case Record.Call:
        narrow(reader, argument);
        this.messages.push({ entity: reader.uint(), call: readValue(reader, schema.call) });
        break;
      case Record.Reply: {
        narrow(reader, argument);
        const command = reader.uint();
        this.messages.push(
          reader.bool()
            ? { command, reply: readValue(reader, schema.reply) }
            : { command, error: new TickwireError("refused", reader.string()) },
        );
        break;
      }
      case Record.Applied:
        this.applied = argument;
        return;
      case Record.Input:
        this.input = argument;
        return;
      case Record.Pong:
        this.pong = argument;
        this.held = reader.uint();
        return;
      case Record.Extended:
        this.prompt ||= argument === Extended.Prompt;
        narrow(reader, argument === Extended.Prompt ? 0 : reader.uint());
        if (argument === Extended.Profile) this.messages.push({ profile: readValue(reader, schema.profile) });
        if (argument === Extended.Spawn)
          this.spawned.push([reader.uint(), reader.uint(), reader.uint(), reader.uint()]);
    }
    reader.at = reader.end;
    reader.end = end;
  }
}

/** Ends the reader after a record's body. */
function narrow(reader: Reader, length: number): void {
  const start = reader.skip(length);
  reader.end = reader.at;
  reader.at = start;
}

function pageAt(pages: Pages, id: number): Part[] {
  return pages.slotsById.get(id) ?? malformed("an unknown page");
}

function readMotion(pages: Pages, page: Part[]): void {
  const { tick, shown } = pages;
  const every = bits.bit();
  pages.motion = true;
  for (let slot = 0; slot < page.length; slot++) {
    if (!every) {
      const skip = bits.magnitude(0);
      if (skip > page.length - slot) malformed("an unknown slot");
      slot += skip | 0;
      if (slot === page.length) return;
    }
    const part = page[slot];
    part.readMove(bits, tick, shown);
    if (!part.moving) pages.setMoving(part);
  }
}
