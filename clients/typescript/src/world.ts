import { Delayed } from "./delayed.ts";
import { NetState } from "./entity.ts";
import type { Listeners, RemoveReason } from "./events.ts";
import type { SpawnRecord } from "./frame.ts";
import type { FieldLayout } from "./layout.ts";
import { OwnerFade } from "./owner-fade.ts";
import { Pages } from "./pages.ts";
import { Flag } from "./protocol/schema.ts";
import { clone, entryOf, type Value } from "./value.ts";

/** What the client tells `tickwire/spawns`, on a page that uses it. */
export interface SpawnHooks {
  /** A frame's records, before its entities are made. */
  hear(records: SpawnRecord[]): void;
  /** If a new entity was predicted, gives it that one's object and place, and returns true. */
  takeOver(net: NetState): boolean;
  /** What to step an entity by, if a step spawned it. */
  inputsFor(net: NetState): Value[] | undefined;
  /** An entity's step is about to run for the input with this number. */
  begin(source: NetState, input: number): void;
  /** Adds and removes what the runs so far have spawned, or no longer do. */
  settle(): void;
}

/** What the client tells `tickwire/attachment`, on a page that uses it. */
export interface AttachmentHooks {
  /** A frame has changed entities. */
  note(): void;
  /** The entities' fields have been drawn, this many seconds after the last time. */
  draw(seconds: number): void;
}

/** The entities that the client can see. A frame edits the pages, and then `commit` and `sweep` tell the listeners. */
export class World {
  readonly pages = new Pages();
  player = 0;
  /** The player's entities then move as the server says, like any other. */
  isReplay = false;
  /** Whether an entity has changed hands or parents since the last `fade`. */
  changedHands = false;
  readonly delayed = new Delayed();
  readonly byId = new Map<number, NetState>();
  readonly owned = new Set<NetState>();
  readonly placed = new Map<string, NetState>();
  /** The room's state: one object for the room's whole life, whatever resets come. */
  readonly state: Value = {};
  /** The kinds that have a step function. */
  readonly predicted = new Map<string, Value>();
  spawns: SpawnHooks | undefined;
  attachment: AttachmentHooks | undefined;

  #entities = new Map<string, Value[]>();
  /** Whether this frame's additions and removals wait for render time. */
  #waits = false;
  #fades = new Map<NetState, OwnerFade>();

  constructor(readonly listeners: Listeners) {}

  all(kind: string): Value[] {
    return entryOf(this.#entities, kind, () => []);
  }

  /** Points an entity's fields at its parts again, after a change in who decides them. */
  bind(net: NetState, switched?: (net: NetState, field: FieldLayout) => void): void {
    if (this.placed.get(net.placed) === net) this.placed.delete(net.placed);
    const { mine, local, teleports, entity, parts, position } = net;
    const changesHands = mine !== (parts[0].leaves[0].owner === this.player);
    const shown = changesHands && this.#waits && position >= 0 && clone(entity);
    net.bind(this.player, this.predicted.has(net.kind), switched, this.isReplay);
    // A new owner writes on from the server's newest values, so those are not faded.
    const flags = (local ^ net.local) & ~(net.local & Flag.OwnerWrites);
    if (changesHands || teleports !== net.teleports) this.#fades.delete(net);
    if (shown && flags && teleports === net.teleports) {
      this.#fades.set(net, new OwnerFade(net, shown, flags));
      this.changedHands = true;
    }
    if (net.placed) this.placed.set(net.placed, net);
    if (net.mine) this.owned.add(net);
    else this.owned.delete(net);
    this.#redraw(net);
  }

  #redraw(net: NetState): void {
    for (const part of net.parts) if (part) this.pages.setMoving(part);
  }

  /** Adds what is left of each fade to its entity. It must follow prediction and interpolation. */
  fade(seconds: number): void {
    this.changedHands = false;
    if (!this.#fades.size) return;
    for (const [net, ownerFade] of this.#fades) {
      if (!ownerFade.show(seconds)) this.#fades.delete(net);
      this.#redraw(net);
    }
  }

  /** Brings the entities up to date with the frame, and then reports additions and changes. */
  commit(drawing: boolean, hasMessages: boolean): void {
    this.#waits = drawing && this.pages.steady;
    if (!this.#waits) this.delayed.releaseUntil(Infinity);
    // A call or a reply may speak of any entity that was sent before it.
    else if (hasMessages) this.delayed.reveal();
    if (!drawing) this.#fades.clear();
    if (this.pages.loose.length || this.pages.unbound.length || this.pages.touched.length)
      this.#commitRecords(hasMessages);
  }

  #commitRecords(hasMessages: boolean): void {
    const { pages, listeners } = this;
    const { tick } = pages;
    const added = new Set<NetState>();
    const confirmed = new Set<NetState>();
    const returned: NetState[] = [];
    const handed: [NetState, number][] = [];
    const changes: { net: NetState; field: FieldLayout; value: Value }[] = [];
    const switched = (net: NetState, field: FieldLayout): void => {
      changes.push({ net, field, value: net.latest[field.name] });
    };
    for (const part of pages.loose) {
      if (part.slots || part.kept || pages.parts.get(part.key) !== part) continue;
      pages.parts.delete(part.key);
      pages.unbound.push(part);
    }
    for (const part of pages.unbound.splice(0)) {
      const main = part.key & 3 ? pages.parts.get(part.key & ~3) : part;
      if (main?.net && main.net.teleports !== main.leaves[0].flags >> 1) {
        if (main.net.lastJump <= pages.shown) main.net.firstJump = tick;
        main.net.lastJump = tick;
      }
      // An entity on its way out keeps its last values for the calls and callbacks of this frame.
      if (!main || (main.net && pages.parts.get(main.key) !== main)) continue;
      const net = main.net ?? new NetState(main, main.layout.kind.name ? {} : this.state);
      if (added.has(net)) continue;
      if (!main.net) {
        const earlier = this.byId.get(net.id);
        if (earlier) returned.push(earlier);
        this.byId.set(net.id, net);
        added.add(net);
        if (this.spawns?.takeOver(net)) confirmed.add(net);
      }
      const { owner } = net;
      for (const number of [1, 2]) {
        const sibling = pages.parts.get(main.key + number);
        net.parts[number] = sibling?.generation === main.generation ? sibling : undefined;
      }
      this.bind(net, main.net && switched);
      if (added.has(net)) continue;
      if (owner !== net.owner) handed.push([net, owner]);
    }
    for (const [part, field] of pages.touched.splice(0)) {
      const { net } = part;
      if (!net || added.has(net) || net.sources[field.index] !== part) continue;
      const value = part.fieldValue(field);
      if (field.flags & Flag.InStep) {
        const copy = clone(value);
        this.delayed.add(tick, net, () => {
          if (!net.alive || net.sources[field.index] !== part) return;
          if (net.shows(part, field)) net.show(field, copy, false);
          listeners.changed(net, field.name, copy);
        });
      } else {
        if (net.shows(part, field)) net.show(field, value, false);
        if (pages.parts.get(part.key) === part) changes.push({ net, field, value });
      }
    }
    for (const net of added) if (!this.#waits || hasMessages || net.immediate) this.list(net);
    for (const net of returned) this.delayed.releaseUntil(Infinity, net);
    for (const net of added) {
      listeners.arrived(net);
      if (confirmed.has(net)) continue;
      this.#onceDrawn(net, () => {
        this.list(net);
        listeners.added(net);
      });
    }
    for (const [net, owner] of handed) {
      if (net.immediate) this.delayed.releaseUntil(net.born, net);
      this.#onceDrawn(net, () => listeners.emit("owner", net.kind, net.entity, owner));
    }
    for (const { net, field, value } of changes) {
      const kept = net.position < 0 ? clone(value) : value;
      this.#onceDrawn(net, () => listeners.changed(net, field.name, kept));
    }
  }

  #onceDrawn(net: NetState, report: () => void): void {
    if (net.position < 0) this.delayed.add(net.born, net, report);
    else report();
  }

  list(net: NetState): void {
    if (net.position < 0) net.position = this.all(net.kind).push(net.entity) - 1;
  }

  /** Removes what the frame dropped. It goes last, so that a call in the same frame still finds its entity. */
  sweep(): void {
    if (!this.pages.loose.length) return;
    const dropped = this.pages.loose.splice(0).filter((part) => this.pages.parts.get(part.key) !== part);
    for (const { key, net, destroyed } of dropped) {
      if (net?.alive && !net.gone && !(key & 3)) this.#retire(net, destroyed ? "destroyed" : "out_of_view");
    }
    for (const part of dropped) {
      const { net } = part;
      if (net?.alive && net.gone) this.delayed.add(net.gone, net, () => part.release());
      else part.release();
    }
  }

  #retire(net: NetState, reason: RemoveReason): void {
    if (this.#waits && !net.immediate) {
      // Its last place is drawn for a tick, so that no picture misses it.
      net.gone = Math.max(this.pages.tick, net.parts[0].last + 1);
      this.owned.delete(net);
      this.delayed.add(net.gone, net, () => this.remove(net, reason));
    } else {
      this.delayed.releaseUntil(Infinity, net);
      this.remove(net, reason);
    }
  }

  remove(net: NetState, reason: RemoveReason): void {
    if (!net.alive) return;
    const entities = this.all(net.kind);
    const listed = net.position >= 0;
    const last = listed ? entities.pop() : net.entity;
    if (last !== net.entity) {
      entities[net.position] = last;
      last.net.position = net.position;
    }
    if (this.byId.get(net.id) === net) this.byId.delete(net.id);
    this.owned.delete(net);
    if (this.placed.get(net.placed) === net) this.placed.delete(net.placed);
    net.alive = false;
    if (listed) this.listeners.removed(net, reason);
  }

  /** Forgets everything, even half a frame. */
  clear(): void {
    for (const net of [...this.byId.values(), ...this.owned]) this.remove(net, "reset");
    this.pages.clear();
    this.#fades.clear();
    this.delayed.clear();
  }
}
